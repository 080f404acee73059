"""What only reference policies may know of a streaming environment."""

import numpy as np

from rsma_gym.core.simulator import LaneFinder


class PoseAccess:
    """The true poses, for reference policies."""

    def __init__(self, find_lanes: LaneFinder) -> None:
        self._find_lanes = find_lanes

    def future_poses(self) -> np.ndarray:
        """The poses (lanes, W+1, 2) of frames t … t+W. Past the end of a recording, its last."""
        return np.concatenate([simulator.future_poses()[lanes] for simulator, lanes in self._find_lanes()])
