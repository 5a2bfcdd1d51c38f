"""Saving, opening, autosave, and what the window remembers between starts."""
