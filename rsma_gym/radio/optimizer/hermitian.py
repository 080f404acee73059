"""Small Hermitian positive-definite systems, for which a call to LAPACK would cost more than the work."""

import math

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel

# Rounding can take a pivot of a nearly singular matrix below zero.
_LEAST_PIVOT = 1e-15


@fast_kernel
def factorize(matrices: np.ndarray, index: int) -> None:
    """Overwrite the lower triangle of `matrices[index]` with its Cholesky factor C, whose diagonal is held inverted."""
    for row in range(matrices.shape[1]):
        for column in range(row + 1):
            entry = matrices[index, row, column]
            least = _LEAST_PIVOT * entry.real
            for i in range(column):
                entry -= matrices[index, row, i] * matrices[index, column, i].conjugate()
            if column < row:
                matrices[index, row, column] = entry * matrices[index, column, column].real
            else:
                matrices[index, row, row] = 1 / math.sqrt(max(entry.real, least))


@fast_kernel
def whiten(factors: np.ndarray, index: int, vectors: np.ndarray, row: int) -> None:
    """Overwrite `vectors[row]` with C⁻¹ times it."""
    for i in range(factors.shape[1]):
        entry = vectors[row, i]
        for j in range(i):
            entry -= factors[index, i, j] * vectors[row, j]
        vectors[row, i] = entry * factors[index, i, i].real


@fast_kernel
def solve(factors: np.ndarray, index: int, vectors: np.ndarray, row: int) -> float:
    """Overwrite b = `vectors[row]` with x = (CCᴴ)⁻¹b, and return bᴴx."""
    whiten(factors, index, vectors, row)
    size, product = factors.shape[1], 0.0
    for i in range(size - 1, -1, -1):
        entry = vectors[row, i]
        product += entry.real**2 + entry.imag**2
        for j in range(i + 1, size):
            entry -= factors[index, j, i].conjugate() * vectors[row, j]
        vectors[row, i] = entry * factors[index, i, i].real
    return product
