"""The beamforming envs against their equations."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import j0

import rsma_agents
import rsma_gym
from truth import complex_normal, gains_of, rates_of

ID = "RSMA-Beamforming-v0"


def start(n_lanes, env_id=ID, **arguments):
    envs = gym.make_vec(env_id, n_lanes, **arguments)
    return envs, rsma_gym.problem(envs), envs.reset(seed=0)[0]


def true_channels(env):
    return rsma_gym.privileged(env).channels()


def idle(env):
    return env.step(np.zeros(env.action_space.shape))[0]


@pytest.mark.parametrize(
    ("arguments", "error"),
    [({}, 0.1), ({"csi_error": 0.9, "gain_spread_db": 20}, 0.9), ({"csi_error_exponent": 0.5, "snr_db": 20}, 0.1)],
)
def test_estimates_have_the_stated_error_and_are_uncorrelated_with_it(arguments, error):
    envs, problem, obs = start(100, n_antennas=100, **arguments)
    scales = np.sqrt(obs["mean_gains"])[..., None]
    channels, estimates = true_channels(envs) / scales, problem.estimates(obs)[:, -1] / scales
    errors, noise = channels - estimates, 4 / np.sqrt(channels.size)  # four standard errors
    assert np.mean(abs(channels) ** 2) == pytest.approx(1, rel=noise)
    assert np.mean(abs(errors) ** 2) == pytest.approx(error, rel=noise)
    assert abs(np.mean(errors * estimates.conj())) < noise * np.sqrt(error * (1 - error))
    assert abs(np.mean(errors**2)) < 2 * noise * error  # circular


def test_each_slot_has_an_error_of_its_own():
    _, problem, obs = start(50, channel=np.ones((1, 2, 3), complex), history=100)
    noise = (problem.estimates(obs) - 0.9).swapaxes(0, 1).reshape(100, -1)
    assert abs(noise @ noise.conj().T / (0.09 * 300) - np.eye(100)).max() < 0.3  # five standard errors


def test_an_error_exponent_gives_no_knowledge_under_unit_power():
    _, problem, obs = start(1, csi_error_exponent=0.6, snr_db=-10)
    assert problem.csi_error == 1 and not obs["estimates"].any()


def test_an_error_exponent_replaces_the_error_of_an_id():
    env = gym.make("RSMA-Overloaded-v0", csi_error_exponent=1).unwrapped
    again = gym.make(ID, csi_error=env.csi_error, csi_error_exponent=env.csi_error_exponent).unwrapped
    assert env.csi_error == again.csi_error == pytest.approx(0.001)


def test_each_episode_draws_gains_that_are_uniform_in_db():
    envs, _, obs = start(300, "RSMA-Overloaded-v0")
    levels = 10 * np.log10(obs["mean_gains"])
    assert np.quantile(levels, [0, 0.25, 0.5, 1]) == pytest.approx([-10, -7.5, -5, 0], abs=0.4)
    np.testing.assert_array_equal(idle(envs)["mean_gains"], obs["mean_gains"])
    assert (envs.reset()[0]["mean_gains"] != obs["mean_gains"]).all()


def test_estimates_are_late_by_the_delay_and_a_reset_fills_them():
    slots = np.arange(1, 13)[:, None, None] * np.array([[1, 1j], [2, -1]])
    env = gym.make(ID, channel=slots, csi_error=0, csi_delay=2, history=3)
    problem = rsma_gym.problem(env)
    assert problem.horizon == 8
    for _ in range(2):
        obs, _ = env.reset(seed=0)
        np.testing.assert_allclose(obs["mean_gains"], np.mean(abs(slots) ** 2, axis=(0, 2)), rtol=1e-6)
        for slot in range(4, 12):
            np.testing.assert_array_equal(true_channels(env)[0], slots[slot])
            np.testing.assert_array_equal(problem.estimates(obs), slots[slot - 4 : slot - 1])
            obs, _, _, truncated, _ = env.step(env.action_space.sample())
            assert truncated == (slot == 11)


def test_the_belief_about_an_aged_channel_is_calibrated():
    envs, problem, obs = start(400, "RSMA-Aging-v0")
    assert problem.delay_correlation == pytest.approx(j0(2 * np.pi * 8 * 0.001 * 3.5e9 / 299_792_458))
    means, variances = problem.belief(obs)
    errors = true_channels(envs) - means
    assert np.mean(abs(errors) ** 2) == pytest.approx(variances.mean(), rel=0.06)
    assert abs(np.mean(errors * means.conj())) < 0.025


def test_a_belief_refuses_estimates_of_another_size():
    _, problem, obs = start(2, "RSMA-Beamforming-v0")
    with pytest.raises(ValueError, match=r"estimates of shape \(2, 1, 3, 4, 2\)"):
        problem.belief(obs | {"estimates": obs["estimates"][:, :, 1:]})


def test_a_channel_function_gives_its_users_mean_gains():
    def channel(rng, n_slots):
        return np.exp(2j * np.pi * rng.random((n_slots, 2, 3))) * [[1], [3]]

    obs, _ = gym.make(ID, channel=channel, csi_delay=1).reset(seed=0)
    np.testing.assert_allclose(obs["mean_gains"], [1, 9], rtol=1e-6)


@pytest.mark.parametrize("size", [1e-3, 0.1, 1, 1e38])
def test_rates_and_power_match_the_truth_and_no_action_overspends(size):
    envs, problem, _ = start(20, n_users=5, n_antennas=3, gain_spread_db=10, snr_db=60)
    shapes = np.random.default_rng(0).uniform(-1, 1, envs.action_space.shape)
    channels = true_channels(envs)
    _, rewards, _, _, info = envs.step(size * shapes)
    for lane, shape in enumerate(shapes @ [1, 1j]):
        precoder = 1000 * shape * min(size, 1 / np.linalg.norm(shape))
        gains = gains_of(channels[lane], precoder)
        common, private = rates_of(gains)
        assert info["power"][lane] == info["cost"][lane] == pytest.approx(np.linalg.norm(precoder) ** 2, rel=1e-12)
        assert info["power"][lane] <= problem.max_power == 1e6
        assert info["common_rate"][lane] == pytest.approx(common, abs=1e-12)
        assert info["private_rates"][lane] == pytest.approx(private, abs=1e-12)
        assert info["common_rates"][lane] == pytest.approx(np.log2(1 + gains[:, 0] / (1 + gains[:, 1:].sum(axis=1))))
        assert rewards[lane] == pytest.approx(common + private.sum()) == info["user_rates"][lane].sum()


def test_a_null_survives_at_60_db():
    env = gym.make(ID, snr_db=60, csi_error=0)
    problem, (obs, _) = rsma_gym.problem(env), env.reset(seed=0)
    inverse = np.linalg.inv(problem.estimates(obs)[-1])
    scale = 1000 / np.linalg.norm(inverse)
    info = env.step(problem.action(np.column_stack([np.zeros(4), scale * inverse])))[4]
    assert info["private_rates"] == pytest.approx([np.log2(1 + scale**2)] * 4, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "value"),
    [
        ({"objective": "max-min"}, lambda rates, power: rates.min()),
        ({"objective": "energy-efficiency", "circuit_power": 5}, lambda rates, power: rates.sum() / (power + 5)),
        ({"min_rate": 9, "shortfall_penalty": 2}, lambda rates, power: rates.sum() - 2 * (9 - rates).sum()),
        ({"objective": lambda rates, power: rates[..., 1] - power}, lambda rates, power: rates[1] - power),
    ],
)
def test_the_reward_is_the_objective(arguments, value):
    env = gym.make(ID, **arguments)
    env.reset(seed=0)
    _, reward, _, _, info = env.step(np.random.default_rng(0).uniform(-0.1, 0.1, env.action_space.shape))
    assert reward == pytest.approx(value(info["user_rates"], info["power"]))


@pytest.mark.parametrize("action", [np.full((4, 5, 2), np.nan), np.full((4, 5, 2), -1e200), np.ones((4, 5), complex)])
def test_a_bad_action_is_refused_and_changes_nothing(action):
    env, twin = gym.make(ID), gym.make(ID)
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(ValueError, match=r"the action .*; give"):
        env.unwrapped.step(action)
    good = env.action_space.sample()
    assert [env.step(good)[1] for _ in range(2)] == [twin.step(good)[1] for _ in range(2)]


def test_a_precoder_becomes_an_action_in_the_space():
    problem, precoder = rsma_gym.problem(gym.make(ID)), complex_normal(np.random.default_rng(0), 4, 5)
    np.testing.assert_allclose(problem.action(precoder) @ [1, 1j], precoder / np.sqrt(1000), rtol=1e-6)
    assert problem.action(1e6 * precoder) in problem.action_space
    with pytest.raises(ValueError, match="common stream's column first"):
        problem.action(precoder[:, 1:])


@pytest.mark.parametrize(
    "arguments",
    [
        {"csi_error": 1.5},
        {"csi_error_exponent": -1},
        {"csi_error": 0.3, "csi_error_exponent": 0.6},
        {"csi_delay": -1},
        {"history": 0},
        {"history": 10**9},
        {"snr_db": float("nan")},
        {"gain_spread_db": -3},
        {"n_users": 10**5},
    ],
)
def test_a_bad_argument_is_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        gym.make(ID, **arguments)


def test_an_agent_is_told_only_of_the_rates_that_were_delivered():
    class Spy(rsma_agents.Agent):
        def reset(self, obs, info, mask=None):
            self.keys = set(info)

        def act(self, obs):
            return self.problem.action_space.sample()

        def learn(self, obs, reward, terminated, truncated, info):
            self.keys |= set(info)

    env = gym.make(ID, max_episode_steps=2)
    rsma_agents.run(env, spy := Spy(env))
    assert spy.keys == {"power", "cost", "common_rate", "private_rates", "user_rates"}


def test_results_hold_the_metrics_that_papers_report():
    slots = np.array([[[1, 0], [0, 0.5]]], complex)
    scenario = {"channel": slots, "csi_error": 0, "snr_db": 10, "min_rate": 2, "max_episode_steps": 3}
    row = rsma_agents.evaluate(ID, ["rzf"], 1, scenario, n_jobs=1).iloc[0]
    strong, weak = np.log2([6, 2.25])
    jain = (strong + weak) ** 2 / (2 * (strong**2 + weak**2))
    assert row[["worst_rate", "jain", "common_share", "outage"]].tolist() == pytest.approx([weak, jain, 0, 0.5])
