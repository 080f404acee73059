"""How receivers fall short of Shannon's rates: what they leave of the common stream, and short codes."""

import math
from statistics import NormalDist
from typing import NamedTuple

from rsma_gym.core import checks
from rsma_gym.numerics.kernels import formula
from rsma_gym.radio.logarithm import BITS_PER_NAT
from rsma_gym.radio.settings import DecodingSettings
from rsma_gym.radio.tensors import Array, maximum

_LEAST_DISPERSION = 1e-30  # a root has no finite slope at 0
_LEAST_ERROR_PROBABILITY = 1e-300
_MOST_SYMBOLS = 10**15


class Decoding(NamedTuple):
    """How the receivers fall short. By default they are ideal."""

    sic_error: float = 0.0
    """The share of the common stream's power that is left after it is removed."""
    backoff: float = 0.0
    """Q⁻¹(ε) / √n in bit/s/Hz, for codes of n symbols that fail with the probability ε."""
    success: float = 1.0
    """1 − ε"""


IDEAL = Decoding()


def checked_blocklength(given: object) -> int | None:
    """The argument `blocklength`, which is None for endless codes."""
    return None if given is None else checks.integer("blocklength", given, 1, _MOST_SYMBOLS)


def build_decoding(settings: DecodingSettings) -> Decoding:
    """The receivers that the arguments describe."""
    sic_error = checks.number("sic_error", settings.sic_error, 0, 1)
    length = checked_blocklength(settings.blocklength)
    if length is None:
        settings.refuse("error_probability", "without a blocklength")
        return Decoding(sic_error)
    failure = checks.number("error_probability", settings.error_probability, _LEAST_ERROR_PROBABILITY, 0.5)
    return Decoding(sic_error, -NormalDist().inv_cdf(failure) * BITS_PER_NAT / math.sqrt(length), 1 - failure)


@formula
def has_short_codes(decoding: Decoding) -> bool:
    """Whether `coded_rate` changes anything."""
    return decoding.success < 1 or decoding.backoff > 0


@formula
def coded_rate(capacity: Array, sinr: Array, decoding: Decoding) -> Array:
    """What a stream delivers, given its `capacity` log₂(1 + `sinr`), by the normal approximation. It never falls."""
    return decoding.success * maximum(capacity - decoding.backoff * _root_dispersion(sinr), 0.0)


@formula
def coded_slope(sinr: float, decoding: Decoding) -> float:
    """The derivative of `coded_rate` by the capacity, where the rate is above 0."""
    return decoding.success * (1 - decoding.backoff / (BITS_PER_NAT * (1 + sinr) ** 2 * _root_dispersion(sinr)))


@formula
def failure_probability(rate: float, capacity: float, sinr: float, blocklength: int) -> float:
    """The ε at which a code of this length has this `rate`, by the same approximation."""
    deviation = BITS_PER_NAT * _root_dispersion(sinr) / math.sqrt(blocklength)
    return math.erfc((capacity - rate) / (deviation * math.sqrt(2))) / 2


@formula
def _root_dispersion(sinr: Array) -> Array:
    return maximum(1 - (1 / (1 + sinr)) ** 2, _LEAST_DISPERSION) ** 0.5
