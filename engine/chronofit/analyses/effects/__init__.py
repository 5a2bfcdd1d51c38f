"""Tests of a study's design on any participant-level value."""
