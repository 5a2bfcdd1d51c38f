"""Simulating, and the forms of recovery and power studies."""
