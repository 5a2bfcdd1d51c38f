"""Jobs, their tables, and the threads, processes or cluster that run them."""
