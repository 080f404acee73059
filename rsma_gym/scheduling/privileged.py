"""What only reference policies may know of a scheduling environment."""

import numpy as np

from rsma_gym.core.simulator import LaneFinder


class TrueChannels:
    """The channels themselves. Reading them disturbs nothing."""

    def __init__(self, find_lanes: LaneFinder) -> None:
        self._find_lanes = find_lanes

    def channels(self) -> np.ndarray:
        """The true channels of the coming slot, as complex (lanes, K, L). A single env has one lane."""
        return np.concatenate([simulator.channels()[lanes] for simulator, lanes in self._find_lanes()])
