"""The channels of lanes whose scenarios have different users."""

from collections.abc import Sequence

import numpy as np

from rsma_gym.core.recorded import Recorded
from rsma_gym.core.simulator import ONLY_LANE
from rsma_gym.radio.channels.base import Channel, Playback


class LanePlaybacks(Playback):
    """Plays a channel of its own in each lane, and gathers their slots in one batch of `planes`."""

    def __init__(self, channel: Channel, n_lanes: int) -> None:
        super().__init__(channel.cell, n_lanes)
        self._parts = [channel.play(1) for _ in range(n_lanes)]
        self.recorded = {kind: Recorded(each.marks, n_lanes) for kind, each in self._parts[0].recorded.items()}

    def change_channel(self, lane: int, channel: Channel) -> None:
        """Play `channel` in this lane, whose episode must then be started."""
        self._parts[lane] = channel.play(1)

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], n_steps: int | None) -> None:
        for lane, seed in zip(lanes, seeds, strict=True):
            self._parts[lane].start(ONLY_LANE, [seed], n_steps)
        self.begin(lanes, n_steps)

    def begin(self, lanes: np.ndarray, n_steps: int | None) -> None:
        for lane in lanes:
            part = self._parts[lane]
            self.planes[lane], self.mean_gains[lane] = part.planes[0], part.mean_gains[0]
            self.steps[lane] = part.steps[0]
            for kind, played in part.recorded.items():
                self.recorded[kind].first[lane], self.recorded[kind].count[lane] = played.first[0], played.count[0]

    def advance(self, lanes: np.ndarray) -> None:
        for lane in lanes.tolist():
            part = self._parts[lane]
            part.advance(ONLY_LANE)
            self.planes[lane] = part.planes[0]

    def describe(self, lane: int) -> dict[str, str]:
        return self._parts[lane].describe(0)

    def preview(self, lane: int, n_slots: int) -> np.ndarray:
        return self._parts[lane].preview(0, n_slots)
