"""What users run: fits, tests and tools, with their pages and methods paragraphs."""
