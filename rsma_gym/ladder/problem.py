"""What agents may know of a quality-ladder environment."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from gymnasium import spaces

from rsma_gym.core.problem import Problem

if TYPE_CHECKING:
    from rsma_gym.video.tiles import TileGrid


@dataclass(frozen=True, eq=False)
class LadderProblem(Problem):
    """The player's rules."""

    kind = "ladder"
    n_throughputs: ClassVar[int] = 8
    """The downloads whose throughput is observed."""

    observation_space: spaces.Dict
    """One env's own observation space, before any wrapper."""
    action_space: spaces.MultiDiscrete
    """One env's own action space, before any wrapper."""
    grid: "TileGrid"
    """The tiles and the viewport, which turn poses into weights."""
    utility: np.ndarray
    """(levels,), from 0 to 1: the mean over the videos. A reset's info has that of the video being played."""
    segment_s: float
    """How long a segment plays."""
    max_buffer_s: float
    """The most video that the player holds."""
    rtt_s: float
    """The round-trip time, which passes before the first bit of each download."""
    stall_penalty: float
    """The cost of a second of stall. A step's reward loses it over `segment_s`."""
    startup_penalty: float
    """The same for a second of start-up delay."""
    switch_penalty: float
    """The same for a unit of temporal variation."""
    variation_penalty: float
    """The reward lost for each unit of spatial variation."""
    has_scores: bool
    """Whether the videos carry scores of the picture's quality."""

    @property
    def n_tiles(self) -> int:
        """The tiles of a frame."""
        return self.grid.n_rows * self.grid.n_columns

    @property
    def n_levels(self) -> int:
        """The rungs of the ladder."""
        return len(self.utility)

    @property
    def max_lead_s(self) -> float:
        """The most that the buffer holds when a segment is requested."""
        return self.max_buffer_s - self.segment_s

    def signature(self) -> dict[str, list[float]]:
        """What a policy's actions and observations mean."""
        return {"size (rows, columns, levels)": [self.grid.n_rows, self.grid.n_columns, self.n_levels]}
