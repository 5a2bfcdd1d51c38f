"""What the models of one kind of data share: coding, deadlines, cut-offs and summaries."""
