import gymnasium as gym
import numpy as np
import pytest
from scipy.special import exp1

import rsma_gym
from rsma_gym.precoding import codebook_rates, effective_gains, stream_rates, sum_rates
from truth import complex_normal, gains_of, rates_of, sum_rate_of


@pytest.mark.parametrize("seed", range(24))
def test_a_step_follows_the_equations(seed):
    rng = np.random.default_rng(seed)
    n_antennas, n_precoders = rng.integers(1, 70), int(rng.integers(1, 12))
    n_users = 1 if seed % 6 == 0 else rng.integers(1, 10)
    n_sensed = n_precoders if seed % 3 == 0 else int(rng.integers(1, n_precoders + 1))
    channel = complex_normal(rng, n_users, n_antennas)
    codebook = complex_normal(rng, n_precoders, n_antennas, n_users + 1)
    if seed % 2:
        codebook[:, :, rng.integers(n_users + 1)] *= 1e4
    powers, noise, overhead = (abs(codebook) ** 2).sum(axis=(1, 2)), rng.uniform(0.5, 2), 0.05
    budget = np.sort(powers)[n_sensed - 1]
    env = gym.make(
        "RSMA-PBR-v0", channel=channel, channel_axes="user,antenna", codebook=codebook, n_sensed=n_sensed,
        power_budget=budget, noise_power=noise, pilot_overhead=overhead,
    )  # fmt: skip
    gains = np.array([gains_of(channel, precoder, noise) for precoder in codebook])
    rates = np.array([sum_rate_of(each) for each in gains])
    obs, info = env.reset(seed=seed)
    assert not obs.any()
    np.testing.assert_allclose(info["sweep_gains"], gains, rtol=1e-5)
    np.testing.assert_allclose(info["sweep_rates"], rates, atol=1e-4)
    queue = 0
    for _ in range(5):
        action = rng.integers(n_precoders, size=n_sensed)
        obs, reward, _, _, info = env.step(action)
        best = action[rates[action].argmax()]
        queue = max(queue - budget + powers[best], 0)
        np.testing.assert_allclose(obs, gains[action].ravel(), rtol=1e-5)
        np.testing.assert_allclose(info["sensed_rates"], rates[action], atol=1e-4)
        np.testing.assert_allclose(
            np.r_[info["common_rate"], info["private_rates"]], np.r_[rates_of(gains[best])], atol=1e-4
        )
        assert reward == pytest.approx(rates[best] * (1 - overhead * n_sensed), abs=1e-4)
        assert (info["precoder"], info["sensed"].tolist()) == (best, action.tolist())
        assert (info["power"], info["cost"], info["queue"]) == pytest.approx((powers[best], powers[best], queue))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_the_public_functions_follow_the_equations(dtype):
    rng = np.random.default_rng(0)
    channels, codebook = complex_normal(rng, 3, 5, 19).astype(dtype), complex_normal(rng, 40, 19, 6)
    codebook[:, :, 2] *= 1e4
    gains = np.array([[gains_of(channel, precoder, 2) for precoder in codebook] for channel in channels])
    rates = np.array([[sum_rate_of(each) for each in row] for row in gains])
    np.testing.assert_allclose(effective_gains(channels, codebook, 2), gains, rtol=1e-3)
    np.testing.assert_allclose(codebook_rates(channels, codebook, 2), rates, atol=1e-4)
    np.testing.assert_allclose(sum_rates(gains.astype(np.float32)), rates, atol=1e-4)
    private = stream_rates(gains)[1].sum(-1)
    np.testing.assert_allclose(codebook_rates(channels, codebook, 2, rate_splitting=False), private, atol=1e-4)


def test_zero_forcing_at_80_db_keeps_its_leakage():
    rng = np.random.default_rng(1)
    channel = complex_normal(rng, 4, 16)
    precoder = np.c_[np.zeros(16), 1e4 * np.linalg.pinv(channel) + 0.3 * complex_normal(rng, 16, 4)]
    kwargs = {"channel": channel[None], "codebook": precoder[None], "n_sensed": 1, "power_budget": 1e9}
    rate = gym.make("RSMA-PBR-v0", **kwargs).reset()[1]["sweep_rates"][0]
    assert rate == pytest.approx(sum_rate_of(gains_of(channel, precoder)), abs=1e-5)


def rayleigh(snr):
    return np.exp(1 / snr) * exp1(1 / snr) / np.log(2)


@pytest.mark.parametrize(
    ("stream_powers", "action", "expected"),
    [
        ([0, 20, 0, 0, 0], [0, 0, 0], rayleigh(20)),
        ([20, 0, 0, 0, 0], [1, 1, 1], rayleigh(5)),
        ([20, 0, 0, 0, 0], [0, 1, 2], 3.122707),
        ([0, 5, 5, 5, 5], [2, 2, 2], 1.758216),
        ([10, 2.5, 2.5, 2.5, 2.5], [0, 0, 0], 0.285296 + 1.628263),
    ],
)
def test_mean_rates_equal_the_closed_forms(stream_powers, action, expected):
    basis = np.linalg.qr(complex_normal(np.random.default_rng(0), 16, 16))[0]
    codebook = np.stack([basis[:, 5 * j : 5 * j + 5] * np.sqrt(stream_powers) for j in range(3)])
    envs = gym.make_vec("RSMA-PBR-v0", 200, codebook=codebook)
    envs.reset(seed=0)
    rewards = np.array([envs.step(np.tile(action, (200, 1)))[1] for _ in range(500)])
    assert rewards.mean() == pytest.approx(expected, abs=4 * rewards.std() / np.sqrt(rewards.size))
    assert rsma_gym.problem(envs).powers == pytest.approx([20] * 3)


def test_without_rate_splitting_only_private_rates_count():
    env = gym.make("RSMA-PBR-v0", rate_splitting=False)
    env.reset(seed=0)
    obs, reward, _, _, info = env.step([1, 2, 3])
    assert reward == pytest.approx(max(rates_of(gains)[1].sum() for gains in obs.reshape(3, 4, 5)))
    assert info["common_rate"] == 0
