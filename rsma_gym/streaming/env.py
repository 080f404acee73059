"""The 360° video environments."""

from rsma_gym.core.settings import environment
from rsma_gym.core.single import SingleEnv
from rsma_gym.core.vector import NativeVectorEnv
from rsma_gym.streaming.scenario import StreamingSettings
from rsma_gym.streaming.simulator import StreamingSimulator


@environment
class StreamingEnv(StreamingSettings, SingleEnv):
    """In each slot a base station shares its band among the tiles of frames t … t+W; then frame t plays.
    A tile given e MHz arrives if e·log₂(1 + SNR) reaches its rate. What arrived stays, and what failed may be
    sent again.

    Ids: `VR-Tiles-v0`, `VR-Blockage-v0`, `VR-Delayed-v0`.

    ## Action space
    `Box(0, 1, (W+1, rows, columns))`, shares of the band. A total above 1 is scaled down to 1. NaN, a value
    outside [0, 1] or a wrong shape raises `ValueError` and leaves the state unchanged.

    ## Observation space
    A `Dict`: `pose` (yaw, pitch in radians) and `weights` (rows, columns) of the newest known frame, `predicted`
    (W+1, 2) and `received` (W+1, rows, columns) for frames t … t+W, and the `link` state.

    ## Reward
    The QoE in [0, 1]: the sum of the weights of frame t's received tiles.

    ## Info
    In MHz: `bandwidth` and `cost` (used in this slot), `spent` (on the frame just played, over all slots) and
    `wasted` (the part of that on tiles of zero weight). `prediction_error_deg` (W+1,), of that frame by depth.

    ## Starting state
    Nothing received, and the link in its stationary distribution. `options={"viewing": i}` picks a recording.

    ## Episode end
    Truncated at the end of the recording, or after `n_frames` (100 for the synthetic viewer).

    ## Arguments
    `n_columns` (6), `n_rows` (4), `fov_deg` (110, 110), `max_window` (5), `slot_s` (0.2), `n_frames`,
    `bandwidth_mhz` (500), `tile_rate_mbps` (150), `link_transition`, `snr_db`, `snr_sd_db`, `predictor`
    ("linear"), `pose_delay` (0), `prediction_noise_deg` (0); `head_traces` with `head_format` and `head_columns`;
    `link_traces` with `link_format`. `scenario_seed` has nothing to fix here. See docs/streaming.md.

    ## Version history
    v0: the first.
    """

    simulator_class = StreamingSimulator


@environment
class StreamingVectorEnv(StreamingSettings, NativeVectorEnv):
    """`num_envs` episodes of `StreamingEnv`."""

    simulator_class = StreamingSimulator
