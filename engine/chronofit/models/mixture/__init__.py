"""MMS and its rivals: models of ignore RTs on a go distribution of free shape."""
