"""What agents may know of a scheduling environment."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.core.problem import Problem
from rsma_gym.radio.belief import EstimateModel
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.precoders import precoder_parts

MAX_RATE = 32.0
"""The rate in bit/s/Hz that an action's 1 stands for."""
COMMON, PRIVATE = 0, 1
"""The columns of `acks`."""


@dataclass(frozen=True, eq=False)
class SchedulingProblem(EstimateModel, Problem):
    """What the base station knows. Its methods take one env's values, or a vector env's with the lanes first."""

    kind: ClassVar[str] = "scheduling"

    observation_space: spaces.Dict
    """One env's own observation space, before any wrapper."""
    action_space: spaces.Box
    """One env's own action space, before any wrapper."""
    max_power: float
    """P: over a noise power of 1, or in W under `power_dbm`."""
    sic_error: float
    """The share of the common stream's power that is left after a user removes it."""
    blocklength: int | None
    """The symbols in a codeword, or None for endless codes."""
    slot_s: float
    """The length of a slot."""
    slot_mbit: float
    """What a rate of 1 bit/s/Hz carries in a slot."""
    frame_rate: float | tuple[float, ...] | None
    """A user's mean frames per second, or each user's where they differ. None under `traffic="full"`."""
    user_deadline_slots: np.ndarray
    """(K,) int64: the most slots that a frame of each user has."""
    objective: Objective
    """What a slot's delivered rates are worth under `traffic="full"`."""

    @property
    def deadline_slots(self) -> int:
        """The most slots that any frame has, which are the columns of `queue_mbit`."""
        return int(self.user_deadline_slots.max())

    @property
    def has_frames(self) -> bool:
        """False where every user always has data."""
        return self.frame_rate is not None

    def wants_forecast(self, forecast: bool | None) -> bool:
        """Whether to forecast the channel. By default only where several estimates are shown, since it is slow."""
        return super().wants_forecast(self.history > 1 if forecast is None else forecast)

    def action(self, precoder: ArrayLike, common_rates: ArrayLike, private_rates: ArrayLike) -> np.ndarray:
        """The action that sends a complex precoder (L, K+1) at these rates (K,), in bit/s/Hz.

        The common stream's column comes first, and its rate is the sum of the users' `common_rates`. The precoder's
        squared norm is its power, and is scaled down to `max_power` if it is above.
        """
        parts = precoder_parts(precoder, self.n_antennas, self.n_users, self.max_power)
        batch = parts.shape[:-3]
        entries = [parts.reshape(*batch, -1)]
        for name, given in (("common_rates", common_rates), ("private_rates", private_rates)):
            rates, shape = np.asarray(given, float), (*batch, self.n_users)
            if rates.shape != shape or not ((rates >= 0) & (rates <= MAX_RATE)).all():
                raise InputError(f"{name}={given!r} is not allowed; give {shape} rates from 0 to {MAX_RATE:g} bit/s/Hz")
            entries.append(rates / MAX_RATE)
        return np.concatenate(entries, axis=-1, dtype=np.float32)

    def precoder(self, action: ArrayLike) -> np.ndarray:
        """The complex precoder (L, K+1) that an action asks for."""
        parts = np.array(np.asarray(action)[..., : -2 * self.n_users], float, order="C")
        return parts.view(complex).reshape(*parts.shape[:-1], self.n_antennas, -1) * self.max_power**0.5

    def reward_label(self) -> tuple[str, str] | None:
        """The objective's name and unit, where there are no frames."""
        return None if self.has_frames else (f"delivered {self.objective.label}", self.objective.unit)

    def signature(self) -> dict[str, list[float]]:
        """What a policy's actions and observations mean."""
        sizes: list[float] = [self.n_antennas, self.n_users, self.history, self.deadline_slots * self.has_frames]
        return {"size (L, K, history, deadline)": sizes}
