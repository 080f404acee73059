"""The arguments of the quality-ladder environment."""

from dataclasses import dataclass

from rsma_gym.ladder.folders import VideoSource
from rsma_gym.video.predictors import Predictor
from rsma_gym.video.settings import RecordingSettings


@dataclass(kw_only=True, eq=False)
class LadderSettings(RecordingSettings):
    """The keyword arguments of `VR-Ladder-v0`."""

    videos: VideoSource | None = None
    """Real videos with their viewers: a `Video`, a folder, or a list of those. By default each episode draws a
    synthetic video."""
    tile_order: str | None = None
    """For a JSON manifest, whether it lists the tiles by `"rows"` or by `"columns"`."""
    segment_s: float | None = None
    """How long a segment plays. A CSV manifest needs it, and the synthetic video has 1 s by default."""
    n_columns: int = 8
    """The tiles across a frame. The grid must be that of the videos."""
    n_rows: int = 8
    """The tiles down a frame."""
    fov_deg: float | tuple[float, float] = (110, 110)
    """The width and height of the viewport, in degrees."""
    n_segments: int | None = None
    """The most segments in an episode. By default 120 synthetic ones, or all that the video and the viewing share."""
    link_scale: float = 1.0
    """Multiplies the throughput of the link, whether it is recorded or synthetic."""
    max_buffer_s: float = 4.0
    """The most video that the player holds."""
    rtt_s: float = 0.02
    """The round-trip time, which passes before the first bit of each download."""
    stall_penalty: float = 1.0
    """The reward lost for each second of a stall."""
    variation_penalty: float = 0.5
    """The reward lost for each unit of spatial or temporal variation."""
    predictor: str | Predictor = "linear"
    """What predicts the poses behind `predicted`: `"hold"`, `"linear"`, your own function, or that as `module:name`."""
    scenario_seed: int = 0
    """Has nothing to fix here, since the episode's seed chooses everything."""
