"""The agent interface, the one loop, and the catalogue of suites."""
