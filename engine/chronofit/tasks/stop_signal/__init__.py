"""Go, stop and ignore trials."""
