"""Which code, files and arguments a run comes from."""
