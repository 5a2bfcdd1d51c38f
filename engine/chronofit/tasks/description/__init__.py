"""Response times and accuracy described without a model, and plots that a model can share."""
