"""The rates and the objectives on torch tensors."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import rsma_gym
from rsma_gym.precoding import codebook_rates, effective_gains, stream_rates, sum_rates, user_rates

torch = pytest.importorskip("torch")


def squares(rates, power):
    return (rates**2).sum(axis=-1) - 0.01 * power


SCENARIOS = [
    {},
    {"objective": "max-min"},
    {"objective": "proportional", "min_rate": 1.5},
    {"objective": "energy-efficiency", "circuit_power": 0.0},
    {"objective": squares},
    {"sic_error": 0.1, "blocklength": 300, "user_weights": [1, 3, 2]},
]


def gaussian(seed, *shape):
    return np.random.default_rng(seed).standard_normal((*shape, 2)).view(complex)[..., 0]


def small(scenario, n_lanes=1):
    return gym.make_vec("RSMA-Beamforming-v0", n_lanes, n_antennas=2, n_users=3, snr_db=13, **scenario)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_reward_is_the_envs(scenario):
    envs = small(scenario, 20)
    problem = rsma_gym.problem(envs)
    envs.reset(seed=0)
    precoders = gaussian(0, 20, 2, 4) * np.linspace(0, 3, 20)[:, None, None]  # from no power to far too much
    precoders[::3, :, 0] = precoders[::4, :, 2] = 0
    channels = rsma_gym.privileged(envs).channels()
    paid = envs.step(problem.action(precoders))[1]
    assert problem.reward(channels, precoders) == pytest.approx(paid, rel=1e-5)
    assert problem.reward(channels, torch.tensor(precoders)).numpy() == pytest.approx(paid, rel=1e-5)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_gradients_match_finite_differences(scenario):
    precoders = gaussian(2, 2, 2, 4) * np.array([0.5, 3])[:, None, None]
    inputs = [torch.tensor(each, requires_grad=True) for each in (gaussian(1, 2, 3, 2), precoders)]
    assert torch.autograd.gradcheck(rsma_gym.problem(small(scenario)).reward, inputs)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_gradients_are_finite_where_streams_have_no_power(scenario):
    every_subset = (np.arange(16)[:, None] >> np.arange(4)) & 1
    precoders = torch.tensor(gaussian(2, 2, 4) * every_subset[:, None], dtype=torch.complex64, requires_grad=True)
    rsma_gym.problem(small(scenario)).reward(gaussian(1, 3, 2), precoders).sum().backward()
    assert precoders.grad.isfinite().all() and precoders.grad.any()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_reward_stays_on_its_device(scenario):
    precoders = torch.empty(5, 2, 4, dtype=torch.complex64, device="meta", requires_grad=True)
    rewards = rsma_gym.problem(small(scenario)).reward(gaussian(1, 3, 2), precoders)
    rewards.sum().backward()
    assert (rewards.shape, rewards.dtype) == ((5,), torch.float32)
    assert rewards.is_meta and precoders.grad.is_meta


@pytest.mark.parametrize("splitting", [True, False])
def test_each_function_gives_what_it_gives_for_numpy(splitting):
    def results(channels, codebook):
        gains = effective_gains(channels, codebook, 0.5)
        rates = stream_rates(gains, splitting)
        totals = sum_rates(gains, splitting), codebook_rates(channels, codebook, 0.5, splitting)
        return gains, *rates, user_rates(*rates), *totals

    channels, codebook = gaussian(0, 6, 5, 3), gaussian(1, 7, 3, 6)
    expected = results(channels, codebook)
    for tensor, array in zip(results(torch.tensor(channels), codebook), expected, strict=True):
        np.testing.assert_allclose(tensor.numpy(), array, rtol=1e-10)
    for tensor, array in zip(results(channels, torch.tensor(codebook).to("meta")), expected, strict=True):
        assert tensor.is_meta and tensor.shape == array.shape


def test_wrong_shapes_are_refused():
    problem = rsma_gym.problem(small({"objective": lambda rates, power: rates.sum()}))
    with pytest.raises(ValueError, match="a row for each user"):
        problem.reward(torch.ones(2, 3), torch.ones(2, 4))
    with pytest.raises(ValueError, match="a row for each antenna"):
        problem.reward(torch.ones(3, 2), torch.ones(2, 3))
    with pytest.raises(ValueError, match=r"a tensor of shape \(5,\)"):
        problem.reward(torch.ones(5, 3, 2), torch.ones(2, 4))


def test_numpy_callers_load_no_torch():
    code = (
        "import sys, rsma_gym.beamforming.env, rsma_gym.precoding as p; p.user_rates(1, range(2)); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded and "torch" not in loaded
