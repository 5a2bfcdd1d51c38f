"""Hierarchical Bayesian fits of any likelihood."""
