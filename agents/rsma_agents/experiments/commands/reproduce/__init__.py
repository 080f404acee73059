"""The papers' experiments, with a verdict on each claim."""
