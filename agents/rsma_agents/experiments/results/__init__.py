"""What is in the table of results, and its statistics."""
