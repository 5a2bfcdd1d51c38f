"""Choices with a rating of confidence."""
