"""What only reference policies may know of a quality-ladder environment."""

import numpy as np

from rsma_gym.core.simulator import LaneFinder


class WeightAccess:
    """Where the viewer will look, for reference policies."""

    def __init__(self, find_lanes: LaneFinder) -> None:
        self._find_lanes = find_lanes

    def true_weights(self) -> np.ndarray:
        """The viewer's mean tile weights (lanes, rows, columns) in the coming segment. After the end, the last's."""
        return np.concatenate([simulator.true_weights()[lanes] for simulator, lanes in self._find_lanes()])
