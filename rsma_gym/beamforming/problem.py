"""What agents may know of a beamforming environment."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.core.problem import Problem
from rsma_gym.radio.belief import EstimateModel
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.precoders import check_precoder, precoder_parts
from rsma_gym.radio.tensors import Array, as_tensors
from rsma_gym.radio.transmission import precoder_reward


@dataclass(frozen=True, eq=False)
class BeamformingProblem(EstimateModel, Problem):
    """What the base station knows. Its methods take one env's values, or a vector env's with the lanes first."""

    kind: ClassVar[str] = "beamforming"

    observation_space: spaces.Dict
    """One env's own observation space, before any wrapper."""
    action_space: spaces.Box
    """One env's own action space, before any wrapper."""
    max_power: float
    """P: over a noise power of 1, or in W under `power_dbm`."""
    objective: Objective
    """What a slot is worth."""

    def action(self, precoder: ArrayLike) -> np.ndarray:
        """The action that sends a complex precoder (L, K+1), whose squared norm is its power.

        The common stream's column comes first. A power above `max_power` is scaled down to it.
        """
        return precoder_parts(precoder, self.n_antennas, self.n_users, self.max_power)

    def reward(self, channels: Array, precoders: Array) -> Array:
        """What the env pays (...) for complex precoders (..., L, K+1) on channels (..., K, L), which broadcast.

        A power above `max_power` is scaled down to it. Tensors give a tensor, with gradients.
        """
        _, (channels, precoders) = as_tensors(channels, precoders, complex_valued=True)
        check_precoder(tuple(precoders.shape), self.n_antennas, self.n_users)
        if channels.shape[-2:] != (self.n_users, self.n_antennas):
            raise InputError(
                f"channels of shape {tuple(channels.shape)} are not allowed; give (..., {self.n_users}, "
                f"{self.n_antennas}), with a row for each user"
            )
        return precoder_reward(self.objective, self.max_power, channels, precoders)

    def reward_label(self) -> tuple[str, str]:
        """The objective's name and unit."""
        return self.objective.label, self.objective.unit

    def signature(self) -> dict[str, list[float]]:
        """What a policy's actions and observations mean."""
        return {"size (L, K, history)": [self.n_antennas, self.n_users, self.history]}
