"""The precoder-sensing environments."""

from rsma_gym.core.settings import environment
from rsma_gym.core.single import SingleEnv
from rsma_gym.core.vector import NativeVectorEnv
from rsma_gym.precoding.scenario import PrecodingSettings
from rsma_gym.precoding.simulator import PrecodingSimulator


@environment
class PrecodingEnv(PrecodingSettings, SingleEnv):
    """A base station with L antennas senses N of its J precoders in each slot, then serves K users by
    rate splitting with the best of them. Equation numbers are the PBR paper's.

    Ids: `RSMA-PBR-v0`, `RSMA-Clustered-v0`, `RSMA-Small-v0`.

    ## Action space
    `MultiDiscrete([J] * N)`, read as a set: a repeated index is a wasted pilot. An index out of range, a
    fraction or a wrong length raises `ValueError` and leaves the state unchanged.

    ## Observation space
    The effective gains |hᴴp|² / `noise_power`, float32, flattened from (N, K, K+1) in the action's order.

    ## Reward
    The best sensed sum-rate in bit/s/Hz, (4)–(11), times 1 − N·`pilot_overhead`.

    ## Info
    `power` and `cost` in W (13), `queue` after its update (22), `precoder`, `sensed` (N,), and in bit/s/Hz
    before any pilot overhead `sensed_rates` (N,), `common_rate` and `private_rates` (K,).

    ## Starting state
    A zero observation and queue. The info holds `queue` and, unless `initial_sweep=False`, `sweep_gains`
    (J, K, K+1) and `sweep_rates` (J,), sensed in the slot before the first.

    ## Episode end
    Truncated after `max_episode_steps` (500), or when a recorded channel has played every slot.

    ## Arguments
    `n_antennas` (64), `n_users` (4), `n_precoders` (1000), `n_sensed` (3), `power_budget` (20 W), `power_range`
    (17 to 28 W), `noise_power` (1), `rate_splitting`, `pilot_overhead` (0), `initial_sweep`, `scenario_seed` (0);
    `codebook` ("random", "private", "beams", an array or a file) with `codebook_key`; `channel` ("rayleigh" or
    "clustered", with `angular_spread_deg`, `rician_k`, `slot_correlation`; or an array or a file, with
    `channel_axes`, `channel_key`, `channel_slots`, `channel_loop`, `normalize`). See docs/precoding.md.

    ## Version history
    v0: the first.
    """

    simulator_class = PrecodingSimulator


@environment
class PrecodingVectorEnv(PrecodingSettings, NativeVectorEnv):
    """`num_envs` episodes of `PrecodingEnv` on one scenario."""

    simulator_class = PrecodingSimulator
