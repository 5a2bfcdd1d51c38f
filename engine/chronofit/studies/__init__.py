"""Planning an experiment by simulation, for any family: recovery and power."""
