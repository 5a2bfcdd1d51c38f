"""Descriptive statistics of a study, by the cells of its design."""
