"""Plain float64 transcriptions of the papers' equations, sharing no code with the package."""

import numpy as np


def gains_of(channel, precoder, noise_power=1.0):
    return abs(np.asarray(channel, complex) @ precoder) ** 2 / noise_power


def rates_of(gains):
    """The common rate and the private rates, equations (4)–(8)."""
    gains, users = np.asarray(gains, float), range(len(gains))
    common = min(np.log2(1 + gains[k, 0] / (sum(gains[k, 1 + i] for i in users) + 1)) for k in users)
    private = [np.log2(1 + gains[k, 1 + k] / (sum(gains[k, 1 + i] for i in users if i != k) + 1)) for k in users]
    return common, np.array(private)


def sum_rate_of(gains):
    common, private = rates_of(gains)
    return common + private.sum()


def complex_normal(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)
