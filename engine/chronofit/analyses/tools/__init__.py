"""Analyses of earlier results."""
