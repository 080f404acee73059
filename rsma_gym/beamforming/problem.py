"""What agents may know of a beamforming environment."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rsma_gym.core import checks
from rsma_gym.core.problem import Problem
from rsma_gym.radio.geometry import Shape
from rsma_gym.radio.objectives import Objective

_MOST_SNR_DB = 250.0  # leaves room for the path loss of a channel file that is not normalised


def power_at(snr_db: float) -> float:
    """The power that is `snr_db` over a noise power of 1."""
    return 10 ** (checks.number("snr_db", snr_db, -100, _MOST_SNR_DB) / 10)


class Belief(NamedTuple):
    """A channel as what is known of it, plus an error that is independent from one antenna to the next."""

    means: np.ndarray
    """Complex (..., K, L)."""
    variances: np.ndarray
    """(..., K): the variance of each user's error on one antenna."""


@dataclass(frozen=True, eq=False)
class BeamformingProblem(Problem):
    """What the base station knows. Its methods take one env's values, or a vector env's with the lanes first."""

    kind: ClassVar[str] = "beamforming"

    observation_space: spaces.Dict
    """One env's own observation space, before any wrapper."""
    action_space: spaces.Box
    """One env's own action space, before any wrapper."""
    n_antennas: int
    """L."""
    n_users: int
    """K."""
    array_shape: Shape | None
    """(rows, columns), or None where the geometry is not known."""
    max_power: float
    """P, over a noise power of 1."""
    gain_spread_db: float
    """The most by which an episode lowers a user's mean gain, in dB."""
    csi_error: float
    """σ², whichever argument set it."""
    csi_delay: int
    """How many slots old the newest estimate is."""
    history: int
    """How many estimates an observation shows."""
    delay_correlation: float
    """ρ, the correlation between a channel and the same `csi_delay` slots later."""
    objective: Objective
    """What a slot is worth."""

    def estimates(self, obs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The observation's estimates as complex (history, K, L), the newest last."""
        return np.array(obs["estimates"], float, order="C").view(complex)[..., 0]

    def belief(self, obs: Mapping[str, np.ndarray]) -> Belief:
        """The coming slot by the newest estimate Ĥ alone: ρ·Ĥ, with an error of variance g·(1 − ρ²(1 − σ²))."""
        unknown = max(1 - self.delay_correlation**2 * (1 - self.csi_error), 0.0)
        newest = self.estimates(obs)[..., -1, :, :]
        return Belief(self.delay_correlation * newest, unknown * np.asarray(obs["mean_gains"], float))

    def action(self, precoder: ArrayLike) -> np.ndarray:
        """The action that sends a complex precoder (L, K+1), whose squared norm is its power.

        The common stream's column comes first. A power above `max_power` is scaled down to it.
        """
        columns = np.array(precoder, complex, order="C")
        if columns.shape[-2:] != (self.n_antennas, self.n_users + 1):
            raise ValueError(
                f"a precoder of shape {columns.shape} is not allowed; give ({self.n_antennas}, {self.n_users + 1}), "
                "with a row for each antenna, the common stream's column first (zeros for none) and one for each user"
            )
        parts = columns[..., None].view(float)
        norms = np.sqrt(np.square(parts).sum(axis=(-3, -2, -1), keepdims=True))
        return (parts / np.maximum(norms, math.sqrt(self.max_power))).astype(np.float32)

    def reward_label(self) -> tuple[str, str]:
        """The objective's name and unit."""
        return self.objective.label, self.objective.unit

    def signature(self) -> dict[str, list[float]]:
        """What a policy's actions and observations mean."""
        return {"size (L, K, history)": [self.n_antennas, self.n_users, self.history]}
