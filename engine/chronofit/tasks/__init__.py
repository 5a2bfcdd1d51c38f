"""What the models of one kind of data share: coding, deadlines, cut-offs, summaries and plots."""
