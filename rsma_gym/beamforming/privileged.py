"""What only reference policies may know of a beamforming environment."""

import numpy as np

from rsma_gym.radio.forecast.covariance import Covariance
from rsma_gym.radio.forecast.kalman import FadingLaw
from rsma_gym.radio.privileged import TrueUsers


class TrueChannels(TrueUsers):
    """The channels themselves, their statistics, and the users' places. Reading them disturbs nothing."""

    def statistics(self) -> FadingLaw | None:
        """The law of each lane's episode. Only `"rayleigh"` and `"clustered"` without blockage have any."""
        parts = []
        for simulator, lanes in self._find_lanes():
            if (told := simulator.statistics()) is None:
                return None
            parts.append([part[lanes] for part in (told.means, *told.covariance, told.slot_correlation)])
        means, floor, powers, directions, correlation = map(np.concatenate, zip(*parts, strict=True))
        return FadingLaw(means, Covariance(floor, powers, directions), correlation)
