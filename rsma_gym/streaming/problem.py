"""What agents may know of a streaming environment."""

from dataclasses import dataclass

from gymnasium import spaces

from rsma_gym.core.problem import Problem
from rsma_gym.streaming.link_models import LinkModel
from rsma_gym.video.tiles import TileGrid


@dataclass(frozen=True, eq=False)
class StreamingProblem(Problem):
    """What the base station knows."""

    kind = "streaming"

    observation_space: spaces.Dict
    """One env's own observation space, before any wrapper."""
    action_space: spaces.Box
    """One env's own action space, before any wrapper."""
    grid: TileGrid
    """The tiles and the viewport, which turn poses into weights."""
    link: LinkModel
    """The link's Markov chain, and a tile's chance of arrival in each state."""
    bandwidth_mhz: float
    """B, the band that actions are shares of."""
    tile_rate_mbps: float
    """R, the rate that a tile needs in order to arrive within one slot."""
    max_window: int
    """W, the future frames that may be sent ahead."""
    slot_s: float
    """The length of a slot. One frame plays in each."""
    pose_delay: int
    """The slots by which the newest known pose lags the frame that is about to play."""
    budget: float = 1.0
    """The share of the band that this viewer may count on: 1, or an equal part where several share it."""

    @property
    def n_columns(self) -> int:
        """The tiles across the picture."""
        return self.grid.n_columns

    @property
    def n_rows(self) -> int:
        """The tiles down the picture."""
        return self.grid.n_rows

    @property
    def fov_deg(self) -> tuple[float, float]:
        """The viewport's horizontal and vertical field of view."""
        return self.grid.fov_deg

    def signature(self) -> dict[str, list[float]]:
        """What a policy's actions and observations mean."""
        size = [self.max_window, self.n_rows, self.n_columns, len(self.link.transition)]
        return {"size (window, rows, columns, link states)": list(size)}
