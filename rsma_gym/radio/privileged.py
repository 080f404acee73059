"""What only reference policies may know of a base station's users."""

import numpy as np

from rsma_gym.core.simulator import LaneFinder


class TrueUsers:
    """The users' channels and places. Reading them disturbs nothing. A single env has one lane."""

    def __init__(self, find_lanes: LaneFinder) -> None:
        self._find_lanes = find_lanes

    def channels(self) -> np.ndarray:
        """The true channels of the coming slot, as complex (lanes, K, L), over the noise's amplitude."""
        return np.concatenate([simulator.channels()[lanes] for simulator, lanes in self._find_lanes()])

    def places(self) -> np.ndarray | None:
        """Where the users are now, as (lanes, K, 3) in metres. None where the problem has no `placement`."""
        found = self._find_lanes()
        if any(simulator.problem.placement is None for simulator, _ in found):
            return None
        return np.concatenate([simulator.places()[lanes] for simulator, lanes in found])
