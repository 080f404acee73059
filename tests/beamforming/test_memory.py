"""The memory guard of the optimisers, against what they are seen to allocate."""

import tracemalloc

import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
from rsma_gym.core import checks
from truth import complex_normal

ID = "RSMA-Beamforming-v0"


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def check_the_guard(work, monkeypatch):
    """It refuses a limit that the work would exceed, and allows one that leaves ample room."""
    work()  # compiles
    peak = peak_bytes(work)
    monkeypatch.setattr(checks, "MEMORY_LIMIT_BYTES", 3 * peak)
    work()
    monkeypatch.setattr(checks, "MEMORY_LIMIT_BYTES", peak)
    with pytest.raises(ValueError, match="over the limit"):
        work()


@pytest.mark.parametrize("name", ["direct", "genie", "rs-wmmse", "wmmse"])
def test_an_agent_refuses_too_large_a_problem_as_it_is_made(name):
    with pytest.raises(rsma_agents.NotApplicableError, match="over the limit"):
        rsma_agents.make(name, gym.make(ID, n_users=400, n_antennas=400))


def test_optimize_precoder_refuses_too_large_a_problem_before_it_draws():
    def refused():
        with pytest.raises(ValueError, match="over the limit"):
            rsma_agents.optimize_precoder(np.ones((400, 400)), 20, error_variance=0.1)

    assert peak_bytes(refused) < 2**25


def total(rates, power):
    return rates.sum(axis=-1)


@pytest.mark.parametrize(
    ("name", "n_lanes", "arguments"),
    [
        ("rs-wmmse,n_steps=2", 1, {"n_users": 24, "n_antennas": 24}),
        ("direct,n_steps=2", 1, {"n_users": 48, "n_antennas": 2}),
        ("direct,n_steps=2", 40, {"n_users": 8, "n_antennas": 8}),
        ("direct,n_steps=2", 1, {"n_users": 2, "n_antennas": 400}),
        pytest.param("direct,n_steps=2,n_samples=1000", 1, {"objective": total}, id="own objective"),
        ("genie,n_steps=2", 1, {"n_users": 20, "n_antennas": 20, "objective": "energy-efficiency"}),
        ("genie,n_steps=10000", 1, {"n_users": 8, "n_antennas": 8}),
        ("rs-wmmse,n_steps=2", 1, {"n_users": 150, "n_antennas": 4, "csi_error": 0}),
        ("wmmse,n_steps=2", 1, {"n_users": 32, "n_antennas": 32, "csi_error": 0}),
        ("noma,n_samples=5000", 1, {"n_users": 2}),
        ("rs-rzf", 1, {"n_users": 32, "n_antennas": 32, "csi_error": 0, "objective": "energy-efficiency"}),
        ("rs-rzf", 1, {"n_users": 24, "n_antennas": 24}),
    ],
    ids=str,
)
def test_the_guard_counts_what_an_agent_allocates(name, n_lanes, arguments, monkeypatch):
    n_slots = 130 if arguments.get("n_antennas") == 400 else 2  # there the forecast's full history takes the most
    envs = gym.make_vec(ID, n_lanes, max_episode_steps=n_slots, **arguments)
    check_the_guard(lambda: rsma_agents.run(envs, rsma_agents.make(name, envs, 0), 0), monkeypatch)


@pytest.mark.parametrize(
    ("shape", "error_variance"), [((24, 24), 0.1), ((2, 500), 0.1), ((32, 32), None), ((200, 2, 2000), None)], ids=str
)
def test_the_guard_counts_what_optimize_precoder_allocates(shape, error_variance, monkeypatch):
    channels = complex_normal(np.random.default_rng(0), *shape)
    check_the_guard(
        lambda: rsma_agents.optimize_precoder(channels, 20, error_variance=error_variance, n_steps=2), monkeypatch
    )
