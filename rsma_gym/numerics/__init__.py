"""Numba kernels, random streams, ranking and threads."""
