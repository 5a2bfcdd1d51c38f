"""Choices with response times."""
