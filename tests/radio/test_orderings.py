"""What must hold between the optimisers' results, and the optimum of max-min where it is known."""

import numpy as np
import pytest
from scipy.optimize import brentq

from rsma_agents import optimize_precoder
from truth import complex_normal

OBJECTIVES = [
    {},
    {"method": "wmmse"},
    {"objective": "max-min"},
    {"objective": "proportional"},
    {"objective": "energy-efficiency"},
    {"objective": "energy-efficiency", "circuit_power": 300},
    {"min_rate": 1},
    {"sic_error": 0.05, "blocklength": 100},
]


def spread_channels(n_problems, n_users, n_antennas, spread_db):
    rng = np.random.default_rng(0)
    depths_db = spread_db * rng.random((n_problems, n_users, 1))
    return complex_normal(rng, n_problems, n_users, n_antennas) * 10 ** (-depths_db / 20)


@pytest.mark.parametrize("arguments", OBJECTIVES, ids=str)
@pytest.mark.parametrize(("n_users", "spread_db", "snr_db"), [(3, 0, 10), (6, 60, 50)])
def test_rate_splitting_is_never_below_sdma(arguments, n_users, spread_db, snr_db):
    channels = spread_channels(12, n_users, 4, spread_db)
    split, plain = (optimize_precoder(channels, snr_db, scheme=each, **arguments).value for each in ("rsma", "sdma"))
    assert (split >= plain - 1e-7).all()


@pytest.mark.parametrize("arguments", OBJECTIVES, ids=str)
@pytest.mark.parametrize("scheme", ["rsma", "sdma"])
@pytest.mark.parametrize("n_users", [3, 5])
def test_more_allowed_power_never_lowers_the_value(arguments, scheme, n_users):
    channels = spread_channels(6, n_users, 4, 20)
    values = [optimize_precoder(channels, snr, scheme=scheme, **arguments).value for snr in (0, 27, 60, 100, 133)]
    assert (np.diff(values, axis=0) >= -0.01 * np.abs(values[:-1])).all()


def least_power(channel, sinr, most):
    """What gives every user this SINR, by the fixed point of the dual uplink; or any figure over `most`."""
    powers, previous = np.zeros(len(channel)), -1.0
    while most >= powers.sum() > previous * (1 + 1e-9):
        previous = powers.sum()
        inverse = np.linalg.inv(np.eye(channel.shape[1]) + channel.conj().T * powers @ channel)
        heard = np.einsum("ki,ij,kj->k", channel, inverse, channel.conj()).real
        powers = sinr * (1 / heard - powers)
    return powers.sum()


@pytest.mark.parametrize(("n_antennas", "snr_db"), [(4, 50), (4, 70), (8, 60)])
def test_max_min_sdma_reaches_the_optimum_among_very_unequal_users(n_antennas, snr_db):
    channels, power = spread_channels(5, 6, n_antennas, 60), 10 ** (snr_db / 10)
    found = optimize_precoder(channels, snr_db, scheme="sdma", objective="max-min").value
    for channel, rate in zip(channels, found, strict=True):
        assert least_power(channel, 2 ** (0.998 * rate) - 1, power) < power
        assert least_power(channel, 2 ** (1.002 * rate) - 1, power) > power


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_max_min_noma_on_one_antenna_is_superposition_coding_with_equal_rates(order):
    strong = brentq(lambda power: (1 + power) - (1 + 0.1 * 100) / (1 + 0.1 * power), 0, 100)
    found = optimize_precoder(np.sqrt([[1], [0.1]])[order], 20, scheme="noma", objective="max-min")
    assert found.user_rates == pytest.approx([np.log2(1 + strong)] * 2, rel=1e-3)
    assert found.private_rates[order.index(1)] == 0
