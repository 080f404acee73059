"""What agents may know of a precoding environment."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from rsma_gym.core import checks
from rsma_gym.core.problem import Problem
from rsma_gym.radio.fading import Fading


@dataclass(frozen=True, eq=False)
class PrecodingProblem(Problem):
    """What the base station knows. `codebook` is complex (J, L, K+1) and `powers` (J,) in W."""

    kind: ClassVar[str] = "precoding"

    observation_space: spaces.Box
    action_space: spaces.MultiDiscrete
    codebook: np.ndarray
    powers: np.ndarray
    n_sensed: int
    power_budget: float
    noise_power: float
    rate_splitting: bool
    pilot_overhead: float
    initial_sweep: bool

    @property
    def n_precoders(self) -> int:
        return self.codebook.shape[0]

    @property
    def n_antennas(self) -> int:
        return self.codebook.shape[1]

    @property
    def n_users(self) -> int:
        return self.codebook.shape[2] - 1

    def rayleigh_channels(self, n: int, seed: int = 0) -> np.ndarray:
        """Channels (n, K, L) with i.i.d. CN(0, 1) entries, whatever the environment's own are."""
        return Fading(self.n_users, self.n_antennas).sample(n, seed)

    def signature(self) -> dict[str, list[float]]:
        """What a policy's actions and observations mean, as numbers that survive rounding on other machines."""
        entries = self.codebook.reshape(self.n_precoders, -1)
        by_precoder = (entries.real + 2 * entries.imag) @ np.cos(np.arange(entries.shape[1]))
        probes = np.cos(np.outer([1, 2, 3], np.arange(self.n_precoders)))
        return {
            "size (J, L, K, N)": [self.n_precoders, self.n_antennas, self.n_users, self.n_sensed],
            "codebook": (probes @ by_precoder / np.sqrt(self.powers.sum() or 1)).tolist(),
        }


class ChannelAccess:
    """The channel's distribution, for reference policies."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel

    def sample_channels(self, n: int, seed: int = 0) -> np.ndarray:
        """Channels (n, K, L), independent of every episode. A recording gives its slots, each at most once."""
        return self._channel.sample(checks.integer("n", n), checks.integer("seed", seed, 0))
