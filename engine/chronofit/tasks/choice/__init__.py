"""Choices without response times: one likelihood for every model of them."""
