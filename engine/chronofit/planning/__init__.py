"""Simulation, recovery and power, for any model."""
