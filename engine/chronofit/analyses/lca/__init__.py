"""The LCA's analyses and its explorer."""
