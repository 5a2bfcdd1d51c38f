"""Linearity, psychometric and confidence analyses."""
