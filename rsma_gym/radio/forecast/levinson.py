"""The Wiener filters of a few beams that fade together, by Levinson's recursion on blocks.

With C(τ) the beams' moments at a lag of τ slots, the filter W solves Σₙ C(m − n)·W(n) + noise·W(m) = C(m + lead) for
each age m. The moments of beams are symmetric matrices with C(−τ) = C(τ)*. So the backward predictor is the forward
one, reversed and conjugated, and the work grows with the square of the order rather than with its cube.

A sequence of blocks X(n) is held as one table (beams, order·beams), whose row j has the column j of each in turn.
"""

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel


@fast_kernel
def solve_filters(moments: np.ndarray, noise: np.ndarray, lead: int, filters: np.ndarray) -> None:
    """Add the solutions for `moments` (K, groups, beams, beams, order + lead) to `filters` (K, L, order·beams).

    Each user's `noise` (K,) must be above 0.
    """
    n_users, n_groups, n_beams, _, n_lags = moments.shape
    order = n_lags - lead
    size = order * n_beams
    falling = np.empty((n_beams, size), np.complex128)  # C(order), ..., C(1)
    forward, backward = np.empty((n_beams, size + n_beams), np.complex128), np.empty_like(falling)
    error = np.empty((n_beams, n_beams), np.complex128)
    missed, step, scratch = np.empty_like(error), np.empty_like(error), np.empty_like(error)
    for user in range(n_users):
        for group in range(n_groups):
            by_lag, wiener = moments[user, group], filters[user, group * n_beams : (group + 1) * n_beams]
            forward[:] = 0
            for i in range(n_beams):
                for j in range(n_beams):
                    error[i, j] = by_lag[i, j, 0]
                    for age in range(order):
                        falling[i, age * n_beams + j] = by_lag[i, j, order - age]
                forward[i, i] = 1
                error[i, i] += noise[user]

            for age in range(order):
                n_known = (age + 1) * n_beams
                _reverse(forward, age + 1, backward)
                if lead > 1:
                    _multiply(falling, wiener, age * n_beams, missed)
                    for i in range(n_beams):
                        for j in range(n_beams):
                            missed[i, j] -= by_lag[i, j, age + lead]
                    _divide(error, missed, scratch, step)
                    _subtract(backward, step, n_known, wiener, 0)
                _multiply(falling, forward, n_known, missed)
                _divide(error, missed, scratch, step)
                _subtract(backward, step, n_known, forward, n_beams)
                for i in range(n_beams):
                    for j in range(n_beams):
                        for k in range(n_beams):
                            error[i, j] -= missed[i, k].conjugate() * step[k, j]

            if lead == 1:  # the forward predictor is then the answer
                for i in range(n_beams):
                    for n in range(size):
                        wiener[i, n] = -forward[i, n_beams + n]


@fast_kernel
def _reverse(blocks: np.ndarray, n_blocks: int, reversed_blocks: np.ndarray) -> None:
    """Write the first `n_blocks` in the opposite order, conjugated."""
    n_beams = len(blocks)
    for j in range(n_beams):
        for i in range(n_beams):
            for n in range(n_blocks):
                source = np.uint64((n_blocks - 1 - n) * n_beams + i)
                reversed_blocks[j, np.uint64(n * n_beams + i)] = blocks[j, source].conjugate()


@fast_kernel
def _multiply(falling: np.ndarray, blocks: np.ndarray, length: int, product: np.ndarray) -> None:
    """Write Σₙ C(m − n)·X(n), for the m blocks that fill the first `length` columns."""
    first = falling.shape[1] - length
    for i in range(len(blocks)):
        for j in range(len(blocks)):
            total = 0j
            for n in range(length):
                total += falling[i, np.uint64(first + n)] * blocks[j, n]
            product[i, j] = total


@fast_kernel
def _subtract(backward: np.ndarray, step: np.ndarray, length: int, blocks: np.ndarray, first: int) -> None:
    """Take each block of `backward`, times `step`, from the blocks that begin at the column `first`."""
    for j in range(len(blocks)):
        for i in range(len(blocks)):
            factor = step[i, j]
            for n in range(length):
                blocks[j, np.uint64(first + n)] -= factor * backward[i, n]


@fast_kernel
def _divide(error: np.ndarray, missed: np.ndarray, scratch: np.ndarray, step: np.ndarray) -> None:
    """Solve error*·step = missed by Gauss–Jordan elimination. `error` is positive definite, so no rows are swapped."""
    size = len(error)
    for i in range(size):
        for j in range(size):
            scratch[i, j], step[i, j] = error[i, j].conjugate(), missed[i, j]
    for pivot in range(size):
        scale = 1 / scratch[pivot, pivot].real
        for j in range(size):
            scratch[pivot, j] *= scale
            step[pivot, j] *= scale
        for i in range(size):
            if i != pivot:
                factor = scratch[i, pivot]
                for j in range(size):
                    scratch[i, j] -= factor * scratch[pivot, j]
                    step[i, j] -= factor * step[pivot, j]
