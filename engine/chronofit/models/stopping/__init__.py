"""Races between going and stopping."""
