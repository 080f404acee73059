"""Samples of the channel: how their errors are drawn, and the layouts that the kernels read."""

from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.threads import one_thread

N_SAMPLES = 64
FRESH_PER_FITTED = 8


class Errors(NamedTuple):
    """Draws of the error in each of B problems, complex (B, K, S, rank), for a variance of 1."""

    fitted: np.ndarray
    """Those that precoders are fitted to."""
    fresh: np.ndarray
    """Those that choose among fitted precoders. The first would favour the one that best fits their accidents."""

    @classmethod
    def blank(cls, n_problems: int, n_users: int, n_antennas: int, n_samples: int) -> "Errors":
        """Only the span of the users' means is searched, so the rank is at most K."""
        rank, counts = min(n_users, n_antennas), (n_samples, FRESH_PER_FITTED * n_samples)
        return cls(*(np.zeros((n_problems, n_users, count, rank), complex) for count in counts))

    def draw(self, problem: int, rng: np.random.Generator) -> None:
        """Fill in one problem's draws."""
        for errors in self:
            errors[problem] = unit_errors(rng, *errors.shape[1:])


@one_thread()
def unit_errors(rng: np.random.Generator, n_users: int, n_samples: int, n_antennas: int) -> np.ndarray:
    """Draws (K, S, L) of CN(0, I).

    They are centred and whitened, so that their mean and covariance are exact if S exceeds 2L. A precoder fitted to
    them is as good as one fitted to several times as many plain draws.
    """
    parts = rng.standard_normal((n_users, n_samples, 2 * n_antennas))
    left, _, right = np.linalg.svd(parts - parts.mean(axis=1, keepdims=True), full_matrices=False)
    return (left @ right).view(complex) * np.sqrt(n_samples * n_antennas / right.shape[1])


class Samples(NamedTuple):
    """S samples of each of B problems."""

    rows: np.ndarray
    """(B, K·S, 2L): each channel's real and imaginary parts in turn."""
    columns: np.ndarray
    """(B, 2L, K·S): the same, transposed."""
    covariances: np.ndarray
    """Complex (B, K, L, L): each user's mean hᴴh."""

    @classmethod
    def of(cls, channels: np.ndarray) -> "Samples":
        """From complex channels (B, K, S, L)."""
        n_problems, n_users, n_samples, n_antennas = channels.shape
        channels = np.ascontiguousarray(channels, complex)
        rows = channels.view(float).reshape(n_problems, n_users * n_samples, 2 * n_antennas)
        return cls(rows, rows.swapaxes(1, 2).copy(), channels.conj().swapaxes(2, 3) @ channels / n_samples)

    @property
    def shape(self) -> tuple[int, int, int]:
        """K, S and L."""
        n_users, n_antennas = self.covariances.shape[1:3]
        return n_users, self.rows.shape[1] // n_users, n_antennas
