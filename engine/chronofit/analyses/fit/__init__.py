"""Fitting any model to every participant, and reporting the group."""
