"""What only reference policies may know of a beamforming environment."""

import numpy as np

from rsma_gym.core.simulator import LaneFinder
from rsma_gym.radio.forecast.covariance import Covariance
from rsma_gym.radio.forecast.kalman import FadingLaw


class TrueChannels:
    """The channels themselves, and their statistics. Reading them disturbs nothing."""

    def __init__(self, find_lanes: LaneFinder) -> None:
        self._find_lanes = find_lanes

    def channels(self) -> np.ndarray:
        """The true channels of the coming slot, as complex (lanes, K, L). A single env has one lane."""
        return np.concatenate([simulator.channels()[lanes] for simulator, lanes in self._find_lanes()])

    def statistics(self) -> FadingLaw | None:
        """Those of each lane's episode. Only `"rayleigh"` and `"clustered"` without blockage have any."""
        parts = []
        for simulator, lanes in self._find_lanes():
            if (told := simulator.statistics()) is None:
                return None
            parts.append([part[lanes] for part in (told.means, *told.covariance, told.slot_correlation)])
        means, floor, powers, directions, correlation = map(np.concatenate, zip(*parts, strict=True))
        return FadingLaw(means, Covariance(floor, powers, directions), correlation)
