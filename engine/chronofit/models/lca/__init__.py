"""The leaky competing accumulator."""
