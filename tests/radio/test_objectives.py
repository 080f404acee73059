"""The split of the common rate, the objectives, and what is measured of the users' rates."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import rsma_gym
from rsma_gym.precoding import Objective, user_rates
from rsma_gym.radio.metrics import RATE_METRICS
from truth import gains_of, rates_of, water_filled

SMALL = {"n_antennas": 8, "n_precoders": 20, "power_budget": 28}
FORMULAS = {
    "sum-rate": lambda rates, power: rates.sum(),
    "max-min": lambda rates, power: rates.min(),
    "proportional": lambda rates, power: np.log(1 + rates).sum(),
    "energy-efficiency": lambda rates, power: rates.sum() / (power + 3),
    "own": lambda rates, power: rates[..., 0] - 0.1 * power,
}


def test_the_split_solves_the_max_min_linear_programme():
    rng = np.random.default_rng(0)
    for n_users in [1, 2, 3, 4, 9] * 12:
        private = rng.exponential(size=n_users).round(1) * rng.integers(2, size=n_users)
        common = rng.choice([0, 0.1, 1, 10]) * rng.random()
        # The variables are each user's part of the common rate, and the least rate.
        below = np.column_stack([-np.eye(n_users), np.ones(n_users)])
        best = linprog([0] * n_users + [-1], below, private, [[1] * n_users + [0]], [common])
        rates = user_rates(common, private)
        assert rates.min() == pytest.approx(-best.fun, abs=1e-9)
        assert_allclose(rates, water_filled(common, private), atol=1e-9)


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("extras", [{}, {"min_rate": 0.4, "shortfall_penalty": 2, "pilot_overhead": 0.05}])
def test_the_objective_values_chooses_and_rewards(name, extras):
    arguments = {"objective": FORMULAS[name] if name == "own" else name, **extras}
    env = gym.make("RSMA-PBR-v0", **SMALL, **arguments, circuit_power=3 if name == "energy-efficiency" else 1)
    known = rsma_gym.problem(env)

    def truth(gains, index):
        rates = water_filled(*rates_of(gains))
        delivered = rates * (1 - 3 * extras.get("pilot_overhead", 0))
        shortfall = np.maximum(extras.get("min_rate", 0) - delivered, 0).sum()
        return FORMULAS[name](delivered, known.powers[index]) - 2 * shortfall, rates

    info = env.reset(seed=0)[1]
    assert_allclose(info["sweep_values"], [truth(info["sweep_gains"][j], j)[0] for j in range(20)], atol=1e-8)
    channels = rsma_gym.privileged(env).episode_channels(0, 6)
    for action, channel in zip(np.arange(18).reshape(6, 3), channels, strict=True):
        values, rates = zip(*(truth(gains_of(channel, known.codebook[j]), j) for j in action), strict=True)
        _, reward, _, _, info = env.step(action)
        assert_allclose(info["sensed_values"], values, atol=1e-4)
        assert_allclose(known.values(channel[None], action)[0], values, atol=1e-4)
        used = list(action).index(info["precoder"])
        assert reward == pytest.approx(max(values), abs=1e-4) == values[used]
        assert_allclose(info["user_rates"], rates[used], atol=1e-4)


def test_without_rate_splitting_the_objective_sees_only_private_rates():
    env = gym.make("RSMA-PBR-v0", objective="max-min", rate_splitting=False, **SMALL)
    info = env.reset(seed=0)[1]
    assert_allclose(info["sweep_values"], [rates_of(gains)[1].min() for gains in info["sweep_gains"]])
    known, channels = rsma_gym.problem(env), rsma_gym.privileged(env).episode_channels(0, 1)
    expected = [rates_of(gains)[1].min() for gains in gains_of(channels[0], known.codebook)]
    assert_allclose(known.values(channels)[0], expected, atol=1e-5)
    assert_allclose(env.step([0, 1, 2])[4]["sensed_values"], expected[:3], atol=1e-5)


@pytest.mark.parametrize("objective", ["max-min", lambda rates, power: rates.min(axis=-1)])
def test_cells_are_rewarded_by_the_objective_of_what_they_achieve(objective):
    cells = pettingzoo.make("parallel", "rsma/multi_cell-v0", objective=objective, cross_gain_db=0, **SMALL)
    cells.reset(seed=0)
    _, rewards, _, _, infos = cells.step({name: [0, 1, 2] for name in cells.agents})
    for name, info in infos.items():
        assert_allclose(info["user_rates"], water_filled(info["common_rate"], info["private_rates"]), atol=1e-9)
        assert rewards[name] == info["user_rates"].min() < info["sensed_values"].max()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"objective": "maxmin"}, "did you mean 'max-min'"),
        ({"objective": 3}, "objective=3"),
        ({"objective": "no_such_module:value"}, "cannot be loaded"),
        ({"objective": lambda rates, power: rates.sum()}, r"shape \(\).*axis=-1"),
        ({"objective": lambda rates, power: rates}, r"shape \(20, 4\)"),
        ({"objective": lambda rates, power: power * np.nan}, "returned nan for user_rates="),
        ({"circuit_power": 2}, "no effect"),
        ({"min_rate": -1}, "min_rate=-1"),
        ({"min_rate": 1, "shortfall_penalty": np.inf}, "shortfall_penalty=inf"),
    ],
)
def test_a_bad_objective_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make("RSMA-PBR-v0", **SMALL, **arguments).reset(seed=0)


@pytest.mark.parametrize(
    ("arguments", "heading"),
    [
        ({}, "sum-rate (bit/s/Hz)"),
        ({"min_rate": 1, "shortfall_penalty": 0}, "sum-rate (bit/s/Hz)"),
        ({"min_rate": 1}, "sum-rate less shortfall (bit/s/Hz)"),
        ({"objective": "energy-efficiency"}, "energy efficiency (bit/s/Hz/W)"),
        ({"objective": FORMULAS["own"]}, "own objective"),
    ],
)
def test_the_rewards_label_follows_the_objective(arguments, heading):
    env = gym.make("RSMA-PBR-v0", **SMALL, **arguments)
    assert rsma_gym.family(env).reward_of(rsma_gym.problem(env)).heading == heading


def test_the_rate_metrics_of_a_worked_episode():
    class Known:
        objective = Objective(min_rate=1, data_share=0.5)

    steps = {"user_rates": np.array([[4.0, 0.0], [8.0, 2.0], [0.0, 4.0]]), "common_rate": np.array([0.0, 2.0, 1.0])}
    measured = {key: value for metric in RATE_METRICS for key, value in metric.columns(steps, Known).items()}
    expected = {"sum_rate": 3, "worst_rate": 1, "jain": 9 / 10, "common_share": 1 / 6, "outage": 1 / 3}
    assert measured == pytest.approx(expected)


@pytest.mark.parametrize("env_id", ["RSMA-Small-v0", "RSMA-Beamforming-v0"])
@pytest.mark.parametrize(
    "arguments", [{"shortfall_penalty": 5}, {"channel_loop": True, "channel": np.ones((1, 2, 8), complex)}]
)
def test_an_argument_without_effect_is_refused(env_id, arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))}=.* has no effect"):
        gym.make(env_id, **arguments)


def test_a_lone_cell_takes_no_cross_gain():
    with pytest.raises(ValueError, match="cross_gain_db=0 has no effect"):
        pettingzoo.make("parallel", "rsma/multi_cell-v0", n_cells=1, cross_gain_db=0, **SMALL)
