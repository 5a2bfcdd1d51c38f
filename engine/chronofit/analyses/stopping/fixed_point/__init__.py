"""The fixed-point test."""
