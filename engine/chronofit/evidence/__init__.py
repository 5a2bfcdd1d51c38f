"""Stimulus evidence, choices and confidence, after ReMeta (Guggenmos, 2022)."""
