"""Sections drawn as verdicts, plots and tables."""
