"""Choices at a time that the experimenter sets."""
