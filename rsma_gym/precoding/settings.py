"""The arguments of the precoder-sensing environments."""

from dataclasses import dataclass

from rsma_gym.radio.settings import ChannelSettings, NameOrData, ObjectiveSettings


@dataclass(kw_only=True, eq=False)
class PrecodingSettings(ChannelSettings, ObjectiveSettings):
    """The codebook, the budget and the feedback, beside the channel and the objective."""

    n_precoders: int | None = None
    """J, the size of the codebook. By default 1,000, or that of your own codebook."""
    n_sensed: int = 3
    """N, the precoders that are sensed in each slot."""
    power_budget: float = 20.0
    """The limit on the mean transmit power, in W. Below the cheapest precoder's power it is an error, and below the
    N-th cheapest it gives a warning."""
    noise_power: float = 1.0
    """Each user's noise power, in W. Gains are divided by it."""
    snr_db: float | None = None
    """The budget over the noise power, in dB, in place of `noise_power`."""
    codebook: NameOrData = "random"
    """`"random"`, `"private"`, `"beams"` or `"dft"`; or your own, as an array or a file."""
    codebook_key: str | None = None
    """The variable to read, where a codebook file holds several."""
    power_range: tuple[float, float] = (17.0, 28.0)
    """A generated precoder's power is uniform between these two, in W."""
    common_stream: bool = True
    """`False` moves each precoder's common power to its private streams. This is the fair baseline for rate
    splitting."""
    rate_splitting: bool = True
    """`False` counts only the private rates, while the common stream's power is still spent."""
    pilot_overhead: float = 0.0
    """The share of a slot that each sensed precoder takes away from the data."""
    initial_sweep: bool = True
    """Whether a reset senses the whole codebook once. The steps meet the same channels either way."""
    feedback_noise_db: float = 0.0
    """The standard deviation of the Gaussian error on each reported gain, in dB."""
    feedback_step_db: float = 0.0
    """Reported gains are rounded to multiples of this, in dB. With 0 they are not rounded."""
    feedback_delay: int = 0
    """The slots from sensing a precoder to using it. Until the first choice is due, it is used anyway."""
