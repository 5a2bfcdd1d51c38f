"""What everything else builds on: figures, the monitor, errors, words and compiled code."""
