"""Formulas and design matrices, and how they turn coefficients into parameter values."""
