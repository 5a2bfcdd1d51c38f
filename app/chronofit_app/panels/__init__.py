"""The docks around the results."""
