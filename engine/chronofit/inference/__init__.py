"""From a likelihood to estimates: optimising, intervals, checks and tests."""
