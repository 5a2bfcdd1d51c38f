"""Estimating, testing and reporting the mixture models."""
