"""The arguments of the quality-ladder environment."""

from dataclasses import dataclass

from rsma_gym.ladder.folders import Levels, VideoInput
from rsma_gym.ladder.utility import Utility
from rsma_gym.video.predictors import Predictor
from rsma_gym.video.settings import RecordingSettings


@dataclass(kw_only=True, eq=False)
class LadderSettings(RecordingSettings):
    """The keyword arguments of `VR-Ladder-v0`."""

    videos: VideoInput | None = None
    """Real videos with their viewers: a `Video`, a folder, or a list of those. By default each episode draws a
    synthetic video."""
    tile_order: str | None = None
    """For a JSON manifest, whether it lists the tiles by `"rows"` or by `"columns"`."""
    levels: Levels | None = None
    """The videos' levels to use, such as `[0, 2, -1]`, where −1 is the top. A dict gives them by video."""
    score_name: str | None = None
    """The manifests' column or key that holds the picture's scores, such as `"vmaf"`."""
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
    max_buffer_s: float | None = None
    """The most video that the player holds. By default four segments, and at least 4 s."""
    rtt_s: float = 0.02
    """The round-trip time, which passes before the first bit of each download."""
    utility: Utility = "log"
    """What a level is worth: `"log"`, `"linear"`, `"scores"`, or a list with a number for each."""
    stall_penalty: float = 1.0
    """The cost of a second of stall."""
    startup_penalty: float | None = None
    """The cost of a second of start-up delay. By default `stall_penalty`."""
    variation_penalty: float = 0.5
    """The cost of a unit of spatial variation."""
    switch_penalty: float | None = None
    """The cost of a unit of temporal variation. By default `variation_penalty`."""
    predictor: str | Predictor = "linear"
    """What is behind `predicted`: `"hold"`, `"linear"`, your own function, or that as `module:name`."""
    crowd: bool = True
    """`False` makes the video live: nobody has watched it yet."""
    scenario_seed: int = 0
    """Has nothing to fix here, since the episode's seed chooses everything."""
