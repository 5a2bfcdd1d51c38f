"""Stop-signal and stimulus-selective stopping analyses."""
