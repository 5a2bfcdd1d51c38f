"""Choices and confidence ratings at known strengths of evidence."""
