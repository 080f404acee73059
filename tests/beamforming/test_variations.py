"""Imperfect removal of the common stream, short codes, users' weights and an error for each user."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

import rsma_agents
import rsma_gym
from rsma_agents.core.catalogue import objection
from truth import complex_normal

ID, WEIGHTS = "RSMA-Beamforming-v0", [1.0, 3.0, 0.5]
CHANNEL = complex_normal(np.random.default_rng(3), 3, 2)
CASES = [
    {"sic_error": 0.02},
    {"blocklength": 50, "error_probability": 0.01},
    {"user_weights": WEIGHTS},
    {"sic_error": 0.002, "blocklength": 200, "user_weights": WEIGHTS},
]


def paid(precoder, sic_error=0, blocklength=None, error_probability=1e-5, user_weights=(1, 1, 1)):
    def rate(sinr):
        if blocklength is None:
            return np.log2(1 + sinr)
        backoff = np.sqrt((1 - (1 + sinr) ** -2) / blocklength) * norm.isf(error_probability) / np.log(2)
        return (1 - error_probability) * np.maximum(np.log2(1 + sinr) - backoff, 0)

    gains = abs(CHANNEL @ precoder) ** 2
    common, own, total = gains[:, 0], gains[:, 1:].diagonal(), 1 + gains[:, 1:].sum(axis=1)
    return (
        max(user_weights) * rate(common / total).min() + rate(own / (total - own + sic_error * common)) @ user_weights
    )


def exact_env(**arguments):
    env = gym.make(ID, channel=CHANNEL[None], csi_error=0, snr_db=20, max_episode_steps=1, **arguments)
    return env, rsma_gym.problem(env)


def optimized(case):
    arguments = {name.replace("user_", ""): value for name, value in case.items()}
    return rsma_agents.optimize_precoder(CHANNEL, 20, **arguments)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_env_and_the_problem_pay_by_the_formulas(case):
    (env, problem), rng = exact_env(**case), np.random.default_rng(0)
    for _ in range(20):
        precoder = complex_normal(rng, 2, 4) * 10 ** -(2 * rng.random(4)) * (rng.random(4) < 0.9)
        precoder *= 9 / np.linalg.norm(precoder)
        env.reset(seed=0)
        _, reward, _, _, info = env.step(problem.action(precoder))
        assert reward == pytest.approx(paid(precoder, **case), rel=1e-5)
        assert problem.reward(CHANNEL, precoder) == pytest.approx(paid(precoder, **case))
        assert info["user_rates"] @ case.get("user_weights", np.ones(3)) == pytest.approx(reward)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_optimiser_reports_that_pay_and_scipy_cannot_raise_it(case):
    found = optimized(case)
    assert found.value == pytest.approx(paid(found.precoder, **case))

    def loss(parts):
        return -paid(10 * parts.view(complex).reshape(2, 4) / np.linalg.norm(parts), **case)

    starts = [found.precoder.ravel().view(float), *np.random.default_rng(0).standard_normal((2, 16))]
    assert found.value > 0.998 * max(-minimize(loss, start, options={"maxiter": 40}).fun for start in starts)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_agents_pursue_it(case):
    env, _ = exact_env(**case)
    got = {name: rsma_agents.run(env, rsma_agents.make(name, env, 0), 0)["reward"] for name in ("direct", "genie")}
    assert list(got.values()) == pytest.approx([optimized(case).value] * 2, rel=0.005)


def test_wmmse_takes_weights_and_refuses_what_it_cannot_bound():
    env, _ = exact_env(user_weights=WEIGHTS)
    reward = rsma_agents.run(env, rsma_agents.make("rs-wmmse", env, 0), 0)["reward"]
    assert reward == pytest.approx(optimized(CASES[2]).value, rel=0.005)
    assert "sic_error" in objection("rs-wmmse", gym.make(ID, sic_error=0.1))
    assert objection("wmmse", gym.make(ID, sic_error=0.1)) is None
    assert "blocklength" in objection("wmmse", gym.make(ID, blocklength=100))


def test_each_user_has_its_own_error():
    errors = np.array([0, 0.05, 0.4, 1])
    envs = gym.make_vec(ID, 2000, csi_error=errors)
    means, variances = rsma_gym.problem(envs).belief(envs.reset(seed=0)[0])
    actual = np.mean(abs(rsma_gym.privileged(envs).channels() - means) ** 2, axis=(0, 2))
    assert actual == pytest.approx(errors, rel=0.05, abs=1e-9) and variances[0] == pytest.approx(errors)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sic_error": 1.5}, "sic_error"),
        ({"blocklength": 0}, "blocklength"),
        ({"error_probability": 0.1}, "without a blocklength"),
        ({"blocklength": 9, "error_probability": 0}, "error_probability"),
        ({"user_weights": [1, 2]}, "each of the 4 users"),
        ({"user_weights": [0, 0, 0, 0]}, "all 0"),
        ({"user_weights": [1, 1, -1, 1]}, r"user_weights\[2\]"),
        ({"user_weights": [1, 2, 3, 4], "objective": "max-min"}, "belong to the sum-rate"),
        ({"csi_error": [0.1, 0.2]}, "each of the 4 users"),
        ({"csi_error": [0.1, 0.2, 2, 0]}, r"csi_error\[2\]"),
        ({"csi_error": [0.1] * 4, "csi_error_exponent": 0.5}, "no effect"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(ID, **arguments)
