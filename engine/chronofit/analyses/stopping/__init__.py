"""SSRT, the race inequality, the fixed-point test and the mixture models."""
