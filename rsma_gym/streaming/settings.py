"""The arguments of the tile-allocation environments."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from rsma_gym.video.predictors import Predictor
from rsma_gym.video.settings import RecordingSettings
from rsma_gym.video.traces import HeadInput


@dataclass(kw_only=True, eq=False)
class StreamingSettings(RecordingSettings):
    """The keyword arguments of the tile-allocation environments."""

    n_columns: int = 6
    """The tiles across the picture, up to 360."""
    n_rows: int = 4
    """The tiles down the picture, up to 180."""
    fov_deg: float | tuple[float, float] = (110, 110)
    """The viewport's horizontal and vertical field of view, each from 10° to 170°."""
    max_window: int = 5
    """W, the number of future frames that may be sent ahead, up to 100."""
    slot_s: float = 0.2
    """The length of a slot. One frame plays in each."""
    n_frames: int | None = None
    """The most frames in an episode: by default 100, or the whole of a recorded viewing. More than the longest
    viewing has is an error."""
    bandwidth_mhz: float = 500.0
    """B, the band that the tiles share in each slot."""
    tile_rate_mbps: float = 150.0
    """R, the rate that a tile needs in order to arrive within one slot."""
    link_transition: ArrayLike = ((0.81, 0.19), (0.72, 0.28))
    """The transition matrix of the link's states, which by default are line of sight and blocked. It may have any
    size."""
    snr_db: ArrayLike = (12, 2)
    """The mean signal-to-noise ratio in each state."""
    snr_sd_db: ArrayLike = (3, 8)
    """Its standard deviation in each state."""
    predictor: str | Predictor = "linear"
    """`"linear"` repeats the head's last step, damped by 0.8 per slot, and `"hold"` keeps the last pose. It may also
    be your own function, or that as `"module:name"`."""
    pose_delay: int = 0
    """The slots by which the newest known pose lags the frame that is about to play."""
    prediction_noise_deg: float = 0.0
    """The standard deviation of Gaussian noise that is added to each predicted yaw and pitch."""
    head_traces: HeadInput | None = None
    """Recorded head movement in place of the synthetic viewer: a file, a folder, a `Viewing` or a list of those."""
    scenario_seed: int = 0
    """Accepted as in the other families, but there is nothing for it to fix."""
