"""Estimating the evidence that each magnitude of a stimulus gives."""
