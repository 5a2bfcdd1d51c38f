"""Models of ignore-trial RTs that leave the shape of the go distribution free."""
