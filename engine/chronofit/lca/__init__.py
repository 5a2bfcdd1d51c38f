"""The leaky competing accumulator (Usher & McClelland, 2001)."""
