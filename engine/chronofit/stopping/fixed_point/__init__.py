"""The fixed-point test: mixtures of the same two densities all cross at one point."""
