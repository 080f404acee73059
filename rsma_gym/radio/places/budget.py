"""The link budget: the power, the noise, and what a link loses over its distance."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.radio.places.settings import PlaceSettings

LEAST_SNR_DB, MOST_SNR_DB = -80.0, 160.0
# With the limits on the SNR, these keep a gain over the noise within a float32.
POWER_RANGE_DBM, _NOISE_RANGE_DBM = (-60.0, 120.0), (-250.0, 150.0)
_MOST_LOSS_DB = 1000.0


def watts(dbm: float) -> float:
    """A power in dBm as W."""
    return 10 ** (dbm / 10 - 3)


class Budget(NamedTuple):
    """The most transmit power and each user's noise."""

    power_dbm: float
    noise_dbm: float

    @property
    def max_power(self) -> float:
        """In W."""
        return watts(self.power_dbm)

    @property
    def noise_power(self) -> float:
        """In W."""
        return watts(self.noise_dbm)

    def require_usable(self, link: str, loss_db: ArrayLike, remedy: str) -> None:
        """Refuse a link whose signal is absurdly far from its noise, which means that a unit or a sign is wrong.

        `loss_db` holds the losses that the `link` may have, and `remedy` names the arguments that set them.
        """
        for loss in (float(np.max(loss_db)), float(np.min(loss_db))):
            snr_db = self.power_dbm - loss - self.noise_dbm
            if not LEAST_SNR_DB <= snr_db <= MOST_SNR_DB:
                raise InputError(
                    f"{link} loses {loss:.0f} dB, so that power_dbm={self.power_dbm:g} and noise_dbm="
                    f"{self.noise_dbm:g} give it a mean SNR of {snr_db:.0f} dB, outside {LEAST_SNR_DB:.0f} to "
                    f"{MOST_SNR_DB:.0f} dB; check the units and signs of those two and of {remedy}"
                )


def checked_budget(settings: PlaceSettings) -> Budget:
    """The budget of settings that have a `power_dbm`."""
    return Budget(
        checks.number("power_dbm", settings.power_dbm, *POWER_RANGE_DBM),
        checks.number("noise_dbm", settings.noise_dbm, *_NOISE_RANGE_DBM),
    )


class LossLaw(NamedTuple):
    """A loss of a + b·log₁₀(d / 1 m) dB, in which the distance d counts as at least 1 m."""

    first_metre_db: float
    """a"""
    per_decade_db: float
    """b, which is ten times the path loss exponent."""

    def loss_db(self, distances: ArrayLike) -> np.ndarray:
        """The loss over each of `distances` in metres."""
        return self.first_metre_db + self.per_decade_db * np.log10(np.maximum(distances, 1.0))

    def gains(self, distances: ArrayLike) -> np.ndarray:
        """The share of the power that is left after each of `distances` in metres."""
        return np.exp(-math.log(10) / 10 * self.loss_db(distances))


def checked_loss_law(name: str, value: object) -> LossLaw:
    """An argument that holds a loss law."""
    parts = checks.sequence(name, value, 2, "(a, b) for a loss of a + b·log10(metres) dB")
    return LossLaw(*(checks.number(f"{name}[{index}]", part, 0, _MOST_LOSS_DB) for index, part in enumerate(parts)))
