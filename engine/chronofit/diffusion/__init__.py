"""The Ratcliff diffusion model for two-choice response times."""
