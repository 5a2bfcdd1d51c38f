"""What the diffusion analysis adds to the usual fit: EZ and DMAT's bins."""
