"""The arguments of the scheduling environments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rsma_gym.radio.presets import preset
from rsma_gym.radio.settings import EstimateSettings, ObjectiveSettings
from rsma_gym.scheduling.reading import DEFAULT_FRAME_RATE, TrafficInput

FRAME_TRACE = "frame trace"


@dataclass(kw_only=True, eq=False)
class SchedulingSettings(ObjectiveSettings, EstimateSettings):
    """The traffic and the receivers, and the radio's arguments whose defaults are not those of beamforming."""

    traffic: TrafficInput = "xr"
    """`"xr"` for 3GPP's model of VR frames, or `"full"` for users who always have data. Or recorded frames: a file, a
    folder, a dict of arrays, a `FrameTrace` or a list of those."""
    traffic_mbps: float | Sequence[float] = 30.0
    """For `"xr"`: a user's mean bit rate, or a list with each user's."""
    frame_rate: float | Sequence[float] = DEFAULT_FRAME_RATE
    """For `"xr"`: a user's frames per second, or a list with each user's. Also the pace of recorded traffic that has
    frame numbers in place of times."""
    jitter_s: float = 0.002
    """For `"xr"`: the deviation of the Gaussian that is added to a frame's arrival. It is truncated at twice this."""
    size_deviation: float = 0.105
    """For `"xr"`: the deviation of a frame's Gaussian size, as a share of its mean. It is truncated at ±50%."""
    deadline_s: float | Sequence[float] = 0.01
    """How long a frame may wait, from its arrival to the end of its last slot, or a list with each user's."""
    traffic_columns: Mapping[str, str | int] | None = None
    """For files, the heading or the position from 0 of each column, as in `{"bytes": 0, "gap_s": 1}`."""
    traffic_where: Mapping[str | int, str | float] | None = None
    """For files, reads only the rows that have these values, as in `{"way": "down"}`."""
    traffic_burst_gap_s: float | None = None
    """For recorded packets: rows that follow one another by less than this are one frame. 0 says that every row is a
    frame, however close they are."""
    split: str | None = None
    """`"train"` or `"test"` plays only that part of the frame traces."""
    test_fraction: float = 0.25
    """The share of the traces that is held out for testing."""
    split_seed: int = 0
    """Chooses which are held out."""
    bandwidth_mhz: float = 30.0
    """B. A rate of 1 bit/s/Hz carries B·`slot_s` bits in a slot."""
    slot_s: float = 0.001
    """The length of a slot, on any channel."""
    sic_error: float = 0.0
    """The share of the common stream's power that is left after a user removes it, from 0 to 1."""
    blocklength: int | None = None
    """n, the symbols in a codeword. By default codes are endless, and fail exactly above Shannon's rate."""
    n_users: int | None = None
    """K, the users. By default 8, or all that your own channel has if they are fewer."""
    gain_spread_db: float = preset(20.0)
    """In each episode, each user's mean gain is lowered by a number of dB that is uniform between 0 and this."""
    slot_correlation: float | None = None  # type: ignore[assignment]
    """For `"rayleigh"` and `"clustered"`: the fading's correlation from one slot to the next. By default it is 0.98
    over a millisecond, whatever `slot_s` is."""
    csi_error: float | Sequence[float] = preset(0.01)
    """σ², the share of the channel's variance that an estimate misses, from 0 to 1, or a list with each user's."""
    csi_delay: int = 1
    """How many slots old the newest estimate is."""

    def held_out(self) -> tuple[str, ...]:
        """The frame traces of a test part."""
        return (FRAME_TRACE,) if self.split == "test" else ()
