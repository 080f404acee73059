"""What agents may know of a precoding environment."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from rsma_gym.core.problem import Problem
from rsma_gym.radio.channels.base import Cell
from rsma_gym.radio.channels.fading import Fading
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.rates import codebook_rates, effective_gains

_GAINS_AT_ONCE = 2**20  # bounds the memory of `values`


@dataclass(frozen=True, eq=False)
class PrecodingProblem(Problem):
    """What the base station knows."""

    kind = "precoding"

    observation_space: spaces.Box
    """One env's own observation space, before any wrapper."""
    action_space: spaces.MultiDiscrete
    """One env's own action space, before any wrapper."""
    codebook: np.ndarray
    """Complex (J, L, K+1), with the common column first."""
    powers: np.ndarray
    """Each precoder's power (J,) in W. One that only rounding parts from the budget is exactly the budget."""
    n_sensed: int
    """N, the precoders that are sensed in each slot."""
    power_budget: float
    """The limit on the mean transmit power, in W."""
    noise_power: float
    """In W, also where `snr_db` has set it."""
    rate_splitting: bool
    """Whether the common stream's rate counts."""
    pilot_overhead: float
    """The share of a slot that each sensed precoder takes away from the data."""
    initial_sweep: bool
    """Whether a reset's info has reports of the whole codebook."""
    objective: Objective
    """What a slot is worth, after the pilot overhead."""
    feedback_noise_db: float
    """The standard deviation of the error on each reported gain, in dB."""
    feedback_step_db: float
    """Reported gains are rounded to multiples of this, in dB. With 0 they are not rounded."""
    feedback_delay: int
    """The slots from sensing a precoder to using it."""
    array_shape: tuple[int, int] | None
    """(rows, columns), with antenna `row * columns + column`. None where a user's channel does not say."""

    @property
    def n_precoders(self) -> int:
        """J."""
        return self.codebook.shape[0]

    @property
    def n_antennas(self) -> int:
        """L."""
        return self.codebook.shape[1]

    @property
    def n_users(self) -> int:
        """K."""
        return self.codebook.shape[2] - 1

    @property
    def exact_feedback(self) -> bool:
        """Whether the reported gains are the true ones."""
        return self.feedback_noise_db == 0 and self.feedback_step_db == 0

    def values(self, channels: np.ndarray, precoders: np.ndarray | None = None) -> np.ndarray:
        """The reward (B, J) that each precoder, or each of those with these indices, earns on channels (B, K, L)."""
        chosen = slice(None) if precoders is None else precoders
        codebook, powers = self.codebook[chosen], self.powers[chosen]
        if self.objective.is_sum_rate:
            values = codebook_rates(channels, codebook, self.noise_power, self.rate_splitting)
            values *= self.objective.data_share
            return values
        values = np.empty((len(channels), len(codebook)))
        block = max(_GAINS_AT_ONCE // (max(len(channels), 1) * self.n_users * (self.n_users + 1)), 1)
        for first in range(0, len(codebook), block):
            part = slice(first, first + block)
            gains = effective_gains(channels, codebook[part], self.noise_power)
            values[:, part] = self.objective.of_gains(gains, powers[part], self.rate_splitting)
        return values

    def rayleigh_channels(self, n: int, seed: int = 0) -> np.ndarray:
        """Channels (n, K, L) with i.i.d. CN(0, 1) entries, whatever the environment's own are."""
        return Fading(Cell(self.n_users, self.n_antennas)).sample(n, seed)

    def reward_label(self) -> tuple[str, str]:
        """The objective's name and unit."""
        return self.objective.label, self.objective.unit

    def signature(self) -> dict[str, list[float]]:
        """What a policy's actions and observations mean, as numbers that survive rounding on other machines."""
        entries = self.codebook.reshape(self.n_precoders, -1)
        by_precoder = (entries.real + 2 * entries.imag) @ np.cos(np.arange(entries.shape[1]))
        probes = np.cos(np.outer([1, 2, 3], np.arange(self.n_precoders)))
        return {
            "size (J, L, K, N)": [self.n_precoders, self.n_antennas, self.n_users, self.n_sensed],
            "codebook": (probes @ by_precoder / np.sqrt(self.powers.sum() or 1)).tolist(),
        }
