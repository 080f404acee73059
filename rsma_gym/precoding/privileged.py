"""What only reference policies may know of a precoding environment."""

import numpy as np

from rsma_gym.core import checks
from rsma_gym.core.simulator import LaneFinder
from rsma_gym.radio.channels.base import Channel


class ChannelAccess:
    """The channel's distribution and each episode's own channels. Reading them disturbs nothing."""

    def __init__(self, channel: Channel, find_lanes: LaneFinder) -> None:
        self._channel, self._find_lanes = channel, find_lanes

    @property
    def has_distribution(self) -> bool:
        """Whether there is a fixed distribution to sample. Moving users, blockage and a function have none."""
        return self._channel.has_distribution

    def sample_channels(self, n: int, seed: int = 0) -> np.ndarray:
        """Channels (n, K, L), independent of every episode. A recording gives its slots, each at most once."""
        return self._channel.sample(checks.integer("n", n), checks.integer("seed", seed, 0))

    def sample_pairs(self, n: int, lag: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Channels as from `sample_channels`, and what each has become `lag` slots later."""
        lag, seed = checks.integer("lag", lag, 0), checks.integer("seed", seed, 0)
        return self._channel.sample_pairs(checks.integer("n", n), lag, seed)

    def episode_channels(self, lane: int, n_slots: int) -> np.ndarray:
        """The channels (n_slots, K, L) of the lane's next steps, or fewer where the data ends. Reset the env first."""
        places = [(each, own) for each, lanes in self._find_lanes() for own in np.arange(each.n_lanes)[lanes].tolist()]
        simulator, own = places[checks.integer("lane", lane, 0, len(places) - 1)]
        return simulator.coming_channels(own, checks.integer("n_slots", n_slots))
