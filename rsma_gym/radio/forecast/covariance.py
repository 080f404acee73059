"""How a user's channel is correlated across the antennas: how that is held, used and learned."""

import math
from typing import NamedTuple, Self

import numpy as np

from rsma_gym.radio.beams import squared

MOST_MODES = 24
_CLEAR_EVIDENCE = 3.5  # standard deviations
_TINY = 1e-30


class Covariance(NamedTuple):
    """For each user: a variance along each of R orthonormal directions, and one along all others."""

    floor: np.ndarray
    """(..., K)"""
    powers: np.ndarray
    """(..., K, R), none below the floor."""
    directions: np.ndarray
    """Complex (..., K, R, L)."""

    @classmethod
    def white(cls, variances: np.ndarray, n_antennas: int) -> Self:
        """The same in every direction."""
        return cls(variances, np.zeros((*variances.shape, 0)), np.zeros((*variances.shape, 0, n_antennas), complex))

    def modes(self) -> np.ndarray:
        """Rows M (..., K, R, L) for which the covariance is floor·I + MᴴM."""
        return np.sqrt((self.powers - self.floor[..., None]).clip(0))[..., None] * self.directions

    def observe(self, means: np.ndarray, estimates: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, "Covariance"]:
        """A Kalman step: the means (..., K, L) and the covariance after `estimates` with a `noise` (..., K)."""
        trust = self.floor / (self.floor + noise + _TINY)
        trusts = self.powers / (self.powers + noise[..., None] + _TINY)
        surprise = estimates - means
        along = np.einsum("...l,...rl->...r", surprise, self.directions.conj()) * (trusts - trust[..., None])
        means = means + trust[..., None] * surprise + np.einsum("...r,...rl->...l", along, self.directions)
        return means, Covariance(trust * noise, trusts * noise[..., None], self.directions)

    def log_density(self, errors: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Of `errors` (K, n, L) that also hold a `noise` (K,), as (K, n) and without the constant."""
        floor, powers = (self.floor + noise + _TINY)[:, None], self.powers + noise[:, None] + _TINY
        along = squared(errors @ self.directions.conj().mT) * (1 / powers - 1 / floor)[:, None]
        volume = errors.shape[2] * np.log(floor) + np.log(powers / floor).sum(axis=1, keepdims=True)
        return -squared(errors).sum(axis=2) / floor - along.sum(axis=2) - volume


def learn_covariance(errors: np.ndarray, noise: np.ndarray, least: np.ndarray, regular: bool) -> Covariance | None:
    """The covariance of what `errors` (K, n, L) hold beside a white `noise` (K,), or None if they may be white.

    A direction counts if its power stands above the most that the weaker ones would reach by chance, which is the edge
    of the Marchenko–Pastur law. No variance is taken to be under `least` (K,). The beams of a `regular` array
    have a real covariance, so their real and imaginary parts count as two examples.
    """
    _, n_slots, n_antennas = errors.shape
    if min(n_slots, n_antennas) < 2 or not _has_directions(errors):
        return None
    if regular:
        errors, n_slots = math.sqrt(2) * np.concatenate([errors.real, errors.imag], axis=1), 2 * n_slots
    energies, directions = _principal_directions(errors)
    ranks = np.arange(min(n_slots - 1, n_antennas - 1, MOST_MODES) + 1)
    left_over = np.cumsum(energies[:, ::-1], axis=1)[:, ::-1][:, ranks]
    rests = np.maximum(left_over / ((n_slots - ranks) * (n_antennas - ranks)), noise[:, None])
    edges = rests[:, 1:] * (np.sqrt(n_slots - ranks[:-1]) + np.sqrt(n_antennas - ranks[:-1])) ** 2
    energies, directions = energies[:, : len(ranks) - 1], directions[:, : len(ranks) - 1]
    rank = ((energies > edges) * ranks[1:]).max(axis=1)
    rest = rests[np.arange(len(rank)), rank]

    # Each learned direction is a little off, and so misses some power in all the others.
    floor = np.maximum(rest - noise + rest * rank / n_slots, least)
    powers = (energies - (n_antennas - rank[:, None]) * rest[:, None]) / n_slots - noise[:, None]
    return Covariance(floor, np.maximum(powers * (ranks[1:] <= rank[:, None]), floor[:, None]), directions)


def small_gram(rows: np.ndarray) -> np.ndarray:
    """XXᴴ or XᴴX, whichever is smaller. They have the same trace and the same norm."""
    return rows @ rows.conj().mT if rows.shape[-2] < rows.shape[-1] else rows.conj().mT @ rows


def _has_directions(errors: np.ndarray) -> bool:
    """Whether a user's errors line up with each other more than white ones would, whatever their sizes."""
    n_users, n_slots, n_antennas = errors.shape
    units = errors / np.sqrt(squared(errors).sum(axis=2, keepdims=True) + _TINY)
    n_pairs = n_users * n_slots * (n_slots - 1) / 2
    excess = (squared(small_gram(units)).sum() - n_users * n_slots) / 2 - n_pairs / n_antennas
    return bool(excess > _CLEAR_EVIDENCE * math.sqrt(n_pairs * (n_antennas - 1) / (n_antennas + 1)) / n_antennas)


def _principal_directions(errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared singular values and the right singular vectors, the strongest first."""
    if errors.shape[1] < errors.shape[2]:
        _, values, directions = np.linalg.svd(errors, full_matrices=False)
        return values**2, directions
    energies, vectors = np.linalg.eigh(errors.conj().mT @ errors)
    return energies[:, ::-1].clip(0), vectors.conj().mT[:, ::-1]
