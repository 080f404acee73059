"""Noisy, rounded and delayed feedback."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import rsma_gym
from truth import complex_normal, gains_of, sum_rate_of

SMALL = {"n_antennas": 8, "n_precoders": 30, "power_budget": 28}
ACTIONS = np.random.default_rng(0).integers(30, size=(60, 3))


def episode(**arguments):
    """The reset's info, the observations (steps, N, K, K+1), the rewards, and each info key over the steps."""
    env = gym.make("RSMA-PBR-v0", **SMALL | arguments)
    first = env.reset(seed=1)[1]
    observations, rewards, _, _, infos = zip(*map(env.step, ACTIONS), strict=True)
    by_key = {key: np.array([info[key] for info in infos]) for key in infos[0]}
    return first, np.reshape(observations, (-1, 3, 4, 5)), np.array(rewards), by_key


def decibels(gains):
    return 10 * np.log10(gains)


def test_errors_are_independent_gaussians_in_db():
    (sweep, true, *_), (noisy_sweep, noisy, *_) = episode(), episode(feedback_noise_db=2)
    for exact, reported in (sweep["sweep_gains"], noisy_sweep["sweep_gains"]), (true[:, 0], noisy[:, 0]):
        assert_array_equal(reported == 0, exact == 0)
        errors = decibels(reported[exact > 0] / exact[exact > 0])
        assert stats.kstest(errors, stats.norm(0, 2).cdf).pvalue > 0.001
        assert abs(np.corrcoef(errors[1:], errors[:-1])[0, 1]) < 0.15
        assert len(np.unique(errors.round(5))) > 0.97 * len(errors)


def test_errors_are_new_in_each_slot_and_episode():
    static = complex_normal(np.random.default_rng(0), 1, 4, 8)
    env = gym.make("RSMA-PBR-v0", channel=static, feedback_noise_db=1, **SMALL)
    reports = []
    for seed in (0, None, 1):
        reports += [env.reset(seed=seed)[1]["sweep_gains"][:3].ravel(), env.step([0, 1, 2])[0], env.step([0, 1, 2])[0]]
    assert len(np.unique(reports, axis=0)) == 9


def test_reports_are_rounded_to_the_nearest_step_after_the_noise():
    _, unrounded, *_ = episode(feedback_noise_db=1)
    _, rounded, *_ = episode(feedback_noise_db=1, feedback_step_db=3)
    levels, before = decibels(rounded[rounded > 0]), decibels(unrounded[unrounded > 0])
    assert_allclose(levels, 3 * np.round(levels / 3), atol=1e-4)
    assert 1.49 < abs(levels - before).max() < 1.501
    assert_array_equal(episode(feedback_step_db=3)[1] > 0, rounded > 0)


@pytest.mark.parametrize("objective", ["sum-rate", lambda rates, power: rates.sum(axis=-1)])
def test_all_that_is_sensed_rests_on_the_reports_and_the_reward_on_the_truth(objective):
    _, true, _, _ = episode()
    first, reports, rewards, info = episode(feedback_noise_db=4, objective=objective)
    for key in ("rates", "values"):
        assert_allclose(first[f"sweep_{key}"], [sum_rate_of(gains) for gains in first["sweep_gains"]])
        assert_allclose(info[f"sensed_{key}"], [[sum_rate_of(gains) for gains in slot] for slot in reports])
    steps, places = np.arange(len(ACTIONS)), info["sensed_values"].argmax(axis=1)
    assert_array_equal(info["precoder"], ACTIONS[steps, places])
    assert_allclose(rewards, [sum_rate_of(gains) for gains in true[steps, places]], atol=1e-5)
    assert_allclose(info["user_rates"].sum(axis=1), rewards)
    assert (rewards < [max(map(sum_rate_of, slot)) - 1e-3 for slot in true]).any()


def test_a_report_depends_on_neither_repeats_nor_order_nor_the_sweep():
    first, second = (gym.make("RSMA-Mobile-v0", feedback_step_db=0, initial_sweep=on, **SMALL) for on in (True, False))
    first.reset(seed=3), second.reset(seed=3)
    for other in range(5):
        once, twice = first.step([7, other, 9])[0].reshape(3, -1), second.step([20, 7, 7])[0].reshape(3, -1)
        assert_array_equal([once[0], once[0]], twice[1:])


@pytest.mark.parametrize("delay", [1, 3])
def test_a_choice_is_used_after_the_delay(delay):
    _, prompt_obs, _, prompt = episode()
    _, obs, rewards, info = episode(feedback_delay=delay)
    assert_array_equal(obs, prompt_obs)
    assert_array_equal(info["chosen"], prompt["precoder"])
    used = prompt["precoder"][np.maximum(np.arange(len(ACTIONS)) - delay, 0)]
    assert_array_equal(info["precoder"], used)
    env = gym.make("RSMA-PBR-v0", **SMALL)
    env.reset(seed=1)
    known, channels = rsma_gym.problem(env), rsma_gym.privileged(env).episode_channels(0, len(ACTIONS))
    assert_array_equal(info["power"], known.powers[used])
    assert_allclose(rewards, [sum_rate_of(gains) for gains in gains_of(channels, known.codebook[used])], atol=1e-4)


def test_the_precoder_in_use_is_the_one_that_is_paid_for():
    _, _, rewards, info = episode(feedback_delay=2, objective="energy-efficiency", power_budget=21)
    assert_allclose(rewards, info["user_rates"].sum(axis=1) / (info["power"] + 1))
    assert_allclose(info["queue"], np.maximum(np.append(0, info["queue"][:-1]) + info["power"] - 21, 0), atol=1e-9)
    assert info["queue"].any()


def test_a_reset_forgets_the_pending_choices():
    env = gym.make("RSMA-PBR-v0", feedback_delay=2, **SMALL)
    for index in (4, 5):
        env.reset(seed=0)
        assert [env.step([index + step] * 3)[4]["precoder"] for step in range(4)] == [index] * 3 + [index + 1]


def test_cells_achieve_the_same_with_a_precoder_whatever_they_were_told():
    def rewards(lead, **arguments):
        cells = pettingzoo.make("parallel", "rsma/multi_cell-v0", cross_gain_db=0, **SMALL, **arguments)
        cells.reset(seed=0)
        steps = [cells.step({name: [max(step + lead, 0)] * 3 for name in cells.agents}) for step in range(5)]
        return [list(step[1].values()) for step in steps]

    assert_allclose(rewards(0, feedback_noise_db=5, feedback_delay=2), rewards(-2), rtol=1e-5)
