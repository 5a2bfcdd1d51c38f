"""What every model family shares: designs, optimising, intervals and comparison."""
