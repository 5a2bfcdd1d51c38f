"""Files, their roles, the trial table and its screening."""
