"""Which runs are wanted."""
