"""The beamforming agents, their forecasts and the RL wrappers."""

import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
import rsma_gym
from rsma_agents.core.catalogue import objection, reference_for
from rsma_gym.radio.beams import common_beams
from rsma_gym.wrappers import for_rl, wrap
from truth import complex_normal

ID, TWIN = "RSMA-Beamforming-v0", "direct,rate_splitting=False"


def rewards(names, env_id=ID, n_lanes=4, n_slots=10, **arguments):
    """Each agent's mean reward on the same channels."""
    envs = gym.make_vec(env_id, n_lanes, max_episode_steps=n_slots, **arguments)
    return {name: rsma_agents.run(envs, rsma_agents.make(name, envs, 0), 0)["reward"].mean() for name in names}


def first_precoder(name, env):
    obs, info = env.reset(seed=0)
    agent = rsma_agents.make(name, env, 0)
    agent.reset(obs, info)
    return obs, agent.act(obs) @ [1, 1j]


@pytest.mark.parametrize("n_users", [3, 6])
def test_the_closed_form_baselines(n_users):
    env = gym.make("RSMA-Aging-v0", n_users=n_users, gain_spread_db=10)
    problem, (obs, _) = rsma_gym.problem(env), env.reset(seed=0)
    rho = problem.delay_correlation
    means = rho * (obs["estimates"][-1] @ [1, 1j])
    ridge = n_users / 1000 + (1 - 0.99 * rho**2) * obs["mean_gains"].sum()
    matched = means.conj().T
    beams = {
        "mrt": matched,
        "rzf": matched @ np.linalg.inv(means @ matched + ridge * np.eye(n_users)),
    }
    for name, columns in beams.items():
        expected = np.column_stack([np.zeros(4), columns / np.linalg.norm(columns, axis=0) / np.sqrt(n_users)])
        np.testing.assert_allclose(first_precoder(f"{name},forecast=False", env)[1], expected, atol=1e-6)
    best = np.linalg.norm(means, axis=1).argmax()
    expected = np.outer(matched[:, best] / np.linalg.norm(means[best]), np.eye(n_users + 1)[best + 1])
    np.testing.assert_allclose(first_precoder("single-user,forecast=False", env)[1], expected, atol=1e-6)
    assert np.linalg.norm(first_precoder("random", env)[1]) == pytest.approx(1)


def test_the_common_beam_is_near_the_best_for_the_weakest_user():
    rng = np.random.default_rng(0)
    channels, tries = complex_normal(rng, 50, 3, 2), complex_normal(rng, 2, 5000)
    best = (abs(channels @ (tries / np.linalg.norm(tries, axis=0))) ** 2).min(axis=1).max(axis=1)
    found = (abs(channels @ common_beams(channels, np.zeros((50, 3)))[..., None]) ** 2).min(axis=(1, 2))
    assert np.mean(found / best) > 0.9


def test_rate_splitting_beats_sdma_and_optimising_beats_fixed_beams():
    got = rewards(
        ["random", "mrt", "rzf", "single-user", "wmmse", TWIN, "rs-rzf", "rs-wmmse", "direct", "genie"], n_slots=25
    )
    assert got["random"] < got["mrt"] < got["rzf"] < got["single-user"] < min(got["wmmse"], got[TWIN])
    assert max(got["wmmse"], got[TWIN]) < got["rs-rzf"] < min(got["rs-wmmse"], got["direct"])
    assert 1.15 * got[TWIN] < got["direct"] < got["genie"]


def test_direct_leads_when_overloaded():
    got = rewards(["rzf", TWIN, "rs-rzf", "direct", "genie"], "RSMA-Overloaded-v0")
    assert list(got.values()) == sorted(got.values())


@pytest.mark.parametrize("name", ["rzf", "single-user", "rs-rzf", "wmmse", "rs-wmmse", "direct"])
def test_every_agent_forecasts_old_estimates_by_default(name):
    got = rewards([name, f"{name},forecast=True", f"{name},forecast=False"], "RSMA-Aging-v0", n_slots=20)
    default, with_forecast, without = got.values()
    assert default == with_forecast > without


def test_direct_learns_the_covariance_up_to_near_the_oracle_and_loses_nothing_without_one():
    names = ["direct,forecast=False", "direct", "oracle"]
    plain, learned, told = rewards(names, n_slots=50, channel="clustered").values()
    assert plain + 0.5 * (told - plain) < learned < told
    plain, learned, told = rewards(names, n_slots=50).values()
    assert [learned, told] == pytest.approx([plain, plain], rel=0.01)


def test_the_oracle_is_the_reference_where_the_statistics_are_fixed():
    for arguments in ({}, {"channel": "clustered"}, {"rician_k": 2, "slot_correlation": 0.5}):
        assert reference_for(gym.make(ID, **arguments)) == "oracle"
    for arguments in ({"channel": "moving"}, {"blockage": (0.1, 5, 20)}):
        assert reference_for(gym.make(ID, **arguments)) == "genie"


def test_under_blockage_direct_is_below_neither_its_twin_nor_a_single_user():
    got = rewards(["direct", TWIN, "single-user"], n_slots=100, blockage=(0.2, 5, 30))
    assert got["direct"] > max(got[TWIN], got["single-user"])


@pytest.mark.parametrize(("split", "plain"), [("rs-wmmse", "wmmse"), ("direct", TWIN)])
def test_where_splitting_gains_nothing_it_loses_nothing(split, plain):
    got = rewards([split, plain], n_slots=100, snr_db=10, csi_error_exponent=0.6)
    assert got[split] > got[plain] - 0.02


@pytest.mark.parametrize("name", ["direct", TWIN, "rs-rzf", "genie"])
def test_energy_efficiency_does_not_fall_when_more_power_is_allowed(name):
    low, *high = (rewards([name], objective="energy-efficiency", snr_db=snr)[name] for snr in (20, 60, 100))
    assert high == pytest.approx([low, low], rel=0.01)


@pytest.mark.parametrize("name", ["direct", TWIN, "wmmse", "genie"])
def test_with_fairness_two_users_of_one_antenna_share_the_time(name):
    """Their rates alone are 10 and 5, so that turns give each 10/3, or in equal halves 5 and 2.5."""
    channel = np.sqrt([[[1023.0], [31.0]]]) + 0j
    env = gym.make(ID, channel=channel, snr_db=0, csi_error=0, objective="max-min", max_episode_steps=300)
    agents = {kind: f"{name},fairness={kind}" for kind in ("max-min", "proportional")}
    rates = {kind: mean_user_rates(env, agent) for kind, agent in agents.items()}
    assert rates["max-min"].min() > 0.98 * 10 / 3
    assert np.log(rates["proportional"]).sum() > 0.98 * np.log(5 * 2.5)


def mean_user_rates(env, name):
    agent, (obs, info), rates, done = rsma_agents.make(name, env, 0), env.reset(seed=0), [], False
    agent.reset(obs, info)
    while not done:
        obs, reward, terminated, done, info = env.step(agent.act(obs))
        agent.learn(obs, reward, terminated, done, info)
        rates.append(info["user_rates"])
    return np.mean(rates, axis=0)


@pytest.mark.parametrize(
    "arguments",
    [
        {"n_users": 1},
        {"n_antennas": 1},
        {"n_users": 8},
        {"n_antennas": 64},
        {"snr_db": -10},
        {"snr_db": 60},
        {"csi_error": 0},
        {"csi_error": 0, "snr_db": 60},
        {"csi_error": 0.9},
        {"csi_error": 1},
        {"csi_delay": 2},
        {"n_users": 2, "gain_spread_db": 20},
        {"csi_error": [0, 0.01, 0.3, 1]},
    ],
    ids=str,
)
def test_extreme_scenarios_give_finite_results_in_a_sensible_order(arguments):
    env = gym.make(ID, **arguments)
    got = rewards(
        [TWIN, *(name for name in rsma_agents.AGENTS["beamforming"] if not objection(name, env))], **arguments
    )
    assert np.isfinite(list(got.values())).all()
    # Where almost nothing is known, 40 slots leave a standard error of 3% between two equally good agents.
    slack = 0.9 if rsma_gym.problem(env).belief(env.reset()[0]).variances.max() > 0.5 else 0.985
    for better, others in [
        ("genie", got),
        ("direct", got.keys() - {"genie"}),
        ("rs-wmmse", ["wmmse", "rs-rzf", "single-user"]),
        ("wmmse", ["single-user", "rzf", "mrt"]),
        (TWIN, ["single-user", "rzf", "mrt"]),
        ("rs-rzf", ["rzf", "random"]),
    ]:
        assert got[better] >= slack * max(got[name] for name in others), (better, got)


def frugal(rates, power):
    return np.log(0.1 + rates).sum(axis=-1) - 0.1 * power


@pytest.mark.parametrize("arguments", [{"objective": "energy-efficiency"}, {"objective": frugal}, {"min_rate": 9}])
def test_an_agent_pursues_the_objective_or_refuses_it(arguments):
    got = rewards(["rzf", "rs-rzf", "direct", "genie"], n_lanes=1, n_slots=6, n_users=2, csi_error=0.02, **arguments)
    assert list(got.values()) == sorted(set(got.values()))
    env = gym.make(ID, n_users=2, **arguments)
    assert all("only the plain sum-rate" in objection(name, env) for name in ("wmmse", "rs-wmmse", "noma"))


def test_noma_needs_two_users_and_sends_the_weaker_ones_message_as_the_common_stream():
    assert "two users" in objection("noma", gym.make(ID))
    obs, precoder = first_precoder("noma", gym.make(ID, n_users=2, csi_error=0.3))
    weaker = np.square(obs["estimates"]).sum(axis=(0, 2, 3)).argmin()
    assert not precoder[:, 1 + weaker].any() and precoder[:, 2 - weaker].any()
    assert not first_precoder(TWIN, gym.make(ID))[1][:, 0].any()


def test_exact_estimates_of_a_turning_channel_are_forecast_exactly():
    slots = np.exp(0.7j * np.arange(30))[:, None, None] * complex_normal(np.random.default_rng(0), 3, 3)
    got = rewards(["direct", "genie"], n_lanes=1, channel=slots, csi_error=0, csi_delay=2, history=4)
    assert got["direct"] == pytest.approx(got["genie"], rel=1e-3)


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_powers_plays_the_beams_of_the_present_estimates(mode):
    arguments = {"max_episode_steps": 2, "autoreset_mode": mode, "gain_spread_db": 10}
    wrapped, bare = for_rl(gym.make_vec(ID, 2, **arguments)), gym.make_vec(ID, 2, **arguments)
    agent, problem = rsma_agents.make("rzf", gym.make(ID)), rsma_gym.problem(bare)
    (features, _), (obs, _) = wrapped.reset(seed=0), bare.reset(seed=0)
    for _ in range(5):
        precoders, (means, variances) = agent.precoders(obs), problem.belief(obs)
        received = 4 * abs(means @ precoders[..., 1:]) ** 2 + 1000 * variances[..., None]
        expected = np.log10((1 + received) / (1 + 1000 * obs["mean_gains"].mean(axis=1)[:, None, None]))
        np.testing.assert_allclose(features.reshape(2, 4, 5)[..., 1:], expected, atol=1e-5)
        features, reward, *_ = wrapped.step([[-1, 1, 1, 1, 1]] * 2)
        obs, plain, *_ = bare.step(problem.action(precoders))
        np.testing.assert_allclose(reward, plain, rtol=1e-5)


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_powers_aims_by_the_forecast_in_each_new_episode(mode):
    envs = for_rl(gym.make_vec("RSMA-Aging-v0", 2, max_episode_steps=6, autoreset_mode=mode))
    envs.reset(seed=0)
    paid = np.array([envs.step([[-1, 1, 1, 1, 1]] * 2)[1] for _ in range(13)])
    bare = gym.make_vec("RSMA-Aging-v0", 2, max_episode_steps=6)
    episodes = [rsma_agents.run(bare, rsma_agents.make("rzf", bare, 0), seed)["reward"] for seed in (0, None)]
    np.testing.assert_allclose(paid[paid.any(axis=1)][:12], np.concatenate(episodes), rtol=1e-4)


@pytest.mark.parametrize(("action", "name"), [("powers", "powers"), ("precoder", "flat")])
def test_fresh_estimates_are_not_forecast_by_default(action, name):
    default, plain = for_rl(gym.make(ID), action), wrap(gym.make(ID), name)
    np.testing.assert_array_equal(default.reset(seed=0)[0], plain.reset(seed=0)[0])
    for played in np.random.default_rng(0).uniform(-1, 1, (20, *plain.action_space.shape)):
        np.testing.assert_equal(default.step(played)[:2], plain.step(played)[:2])


def test_flat_adds_the_forecast_of_old_estimates():
    envs = for_rl(gym.make_vec("RSMA-Aging-v0", 8), "precoder")
    features, _ = envs.reset(seed=0)
    forecasts = features[:, -32:].astype(float).view(complex).reshape(8, 4, 4)
    assert features in envs.observation_space
    assert np.mean(abs(forecasts - rsma_gym.privileged(envs).channels()) ** 2) < 0.06  # the newest estimate's is 0.17


def test_powers_can_spend_less_than_the_most():
    env = for_rl(gym.make(ID))
    env.reset(seed=0)
    info = env.step(np.array([0, -1, -1, -1, -1]))[4]
    assert info["power"] == pytest.approx(np.sqrt(1001) - 1, rel=1e-6) and not info["private_rates"].any()


def test_flat_keeps_the_whole_observation_and_action():
    wrapped, bare = for_rl(gym.make("RSMA-Overloaded-v0"), "precoder"), gym.make("RSMA-Overloaded-v0")
    (features, _), (obs, _) = wrapped.reset(seed=0), bare.reset(seed=0)
    gains = obs["mean_gains"]
    np.testing.assert_allclose(
        features[:-6].reshape(6, 8) * np.sqrt(gains)[:, None], obs["estimates"].reshape(6, 8), rtol=1e-5
    )
    np.testing.assert_allclose(10 ** features[-6:] * gains.mean(), gains, rtol=1e-5)
    action = bare.action_space.sample()
    assert wrapped.step(action.ravel())[1] == bare.step(action)[1]


@pytest.mark.slow
@pytest.mark.parametrize(("algo", "steps"), [("ppo", 40_000), ("sac", 14_000)])
def test_the_shipped_settings_learn(algo, steps):
    pytest.importorskip("stable_baselines3")
    results = rsma_agents.evaluate(ID, [f"{algo},steps={steps},runs=1"], 4, {"max_episode_steps": 50}, n_jobs=1)
    assert results["reward"].mean() > results["untrained"].mean() + 1.5
