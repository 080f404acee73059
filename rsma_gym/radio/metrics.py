"""What the radio families declare in their `Family`. This module loads no Numba."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from rsma_gym.core.family import Metric, Steps, quotient
from rsma_gym.radio.presets import preset

if TYPE_CHECKING:
    from rsma_gym.radio.objectives import Objective

CHANNEL_NAMES = ("rayleigh", "clustered", "moving")
FILE_ARGUMENTS = {"channel": CHANNEL_NAMES}
CODE_ARGUMENTS = ("channel", "objective")
RECORDINGS = ("channel",)
ARGUMENT_HEADINGS = {
    "blocklength": "blocklength (symbols)",
    "carrier_ghz": "carrier frequency (GHz)",
    "csi_delay": "CSI delay (slots)",
    "csi_error": "CSI error (share of the variance)",
    "history": "number of estimates shown",
    "min_rate": "minimum rate (bit/s/Hz)",
    "noise_dbm": "noise power (dBm)",
    "power_dbm": "transmit power (dBm)",
    "rician_k": "Rician K-factor",
    "sic_error": "SIC error (share of the power)",
    "slot_s": "slot length (s)",
}
_MOVING = {"channel": "moving", "angular_spread_deg": 30.0, "speed_mps": 8.0, "slot_s": 0.001}
AGING = _MOVING | {"csi_delay": 1, "csi_error": preset(0.01), "history": 8}
"""Moving users, whose estimates are a slot old."""


class RadioProblem(Protocol):
    """What the metrics read of a problem."""

    @property
    def objective(self) -> "Objective": ...


def _delivered(steps: Steps, problem: RadioProblem) -> np.ndarray:
    """The users' rates (slots, K), less the time spent on pilots."""
    return problem.objective.data_share * steps["user_rates"]


def sum_rate(steps: Steps, problem: RadioProblem) -> float:
    """The sum of the users' mean rates."""
    return float(_delivered(steps, problem).mean(axis=0).sum())


def worst_rate(steps: Steps, problem: RadioProblem) -> float:
    """The least of the users' mean rates."""
    return float(_delivered(steps, problem).mean(axis=0).min())


def jain_index(steps: Steps, problem: RadioProblem) -> float:
    """(Σ r)² / (K Σ r²) of the users' mean rates r: 1 if all are equal, and 1/K if one user has everything."""
    means = _delivered(steps, problem).mean(axis=0)
    return quotient(means.sum() ** 2, len(means) * np.square(means).sum())


def common_share(steps: Steps, problem: RadioProblem) -> float:
    """The share of the episode's bits that the common stream carried."""
    return quotient(steps["common_rate"].sum(), steps["user_rates"].sum())


def outage(steps: Steps, problem: RadioProblem) -> float:
    """The share of slots, averaged over the users, in which a user's rate is below its `min_rate`."""
    return float((_delivered(steps, problem) < np.asarray(problem.objective.min_rate)).mean())


RATE_METRICS = (
    Metric("sum_rate", "total rate", "bit/s/Hz", better="higher", measure=sum_rate),
    Metric("worst_rate", "worst user's rate", "bit/s/Hz", better="higher", measure=worst_rate),
    Metric("jain", "Jain's index", better="higher", measure=jain_index),
    Metric("common_share", "common stream's share", measure=common_share),
    Metric("outage", "outage", better="lower", measure=outage),
)
RATE_DETAILS = ("user_rates", "common_rate")
"""The info keys that `RATE_METRICS` read."""
