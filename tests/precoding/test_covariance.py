"""The covariance agent: its parts against made-up channels of known truth, and the whole against its rivals."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
import rsma_gym
from rsma_agents.precoding.covariance import Covariance
from rsma_agents.precoding.covariance.columns import Columns
from rsma_agents.precoding.covariance.correction import corrected
from rsma_agents.precoding.covariance.model import Model
from rsma_agents.precoding.covariance.retrieval import Retrieval
from rsma_agents.precoding.covariance.tracker import Tracker
from rsma_agents.precoding.covariance.variation import Contrasts
from rsma_gym.numerics.randomness import Purpose, Streams
from truth import complex_normal, gains_of

MEDIUM = {"n_antennas": 16, "n_precoders": 200, "max_episode_steps": 200, "scenario_seed": 1000}


def scores(env_id, agents, n_seeds=4, **kwargs):
    seeds = range(1000, 1000 + n_seeds)
    table = rsma_agents.evaluate(env_id, {"covariance": Covariance, **agents}, seeds, kwargs, n_jobs=1)
    return table.groupby("agent").mean()


def likeness(a, b):
    """|cos|² of the angle between two vectors, which ignores a common phase."""
    return abs(np.vdot(a, b)) ** 2 / (np.vdot(a, a) * np.vdot(b, b)).real


def gauss_markov(rng, correlation, n_slots, *shape):
    channels = complex_normal(rng, n_slots, *shape)
    for slot in range(1, n_slots):
        channels[slot] = correlation * channels[slot - 1] + np.sqrt(1 - correlation**2) * channels[slot]
    return channels


def learnt_model(channels, **kwargs):
    env = gym.make("RSMA-PBR-v0", channel=channels, n_precoders=200, **kwargs)
    agent = Covariance(env, 0)
    rsma_agents.run(env, agent, 0)
    return agent.episodes[0].estimator.model()


def test_the_sweep_gives_the_channel_up_to_a_phase():
    rng = np.random.default_rng(0)
    codebook, channel = complex_normal(rng, 60, 16, 3), complex_normal(rng, 2, 16) * [[1e-6], [1e3]]
    codebook[::4, :, 0] = 0
    columns = Columns(codebook)
    gains = columns.unit_gains(slice(None), np.array([gains_of(channel, precoder) for precoder in codebook]))
    for found, true in zip(Retrieval(columns).recover(gains, rng), channel, strict=True):
        assert likeness(found, true) > 0.999
        assert np.linalg.norm(found) == pytest.approx(np.linalg.norm(true), rel=0.01)


@pytest.mark.parametrize("initial_sweep", [True, False])
def test_the_covariance_of_a_cluster_is_learnt_at_any_scale(initial_sweep):
    rng = np.random.default_rng(1)
    rays = np.exp(1j * np.outer(np.linspace(0.7, 1.3, 20), np.arange(16))) / np.sqrt(20)
    channels = 1e-5 * complex_normal(rng, 500, 1, 20) @ rays
    found = learnt_model(channels, noise_power=1e-12, initial_sweep=initial_sweep).scatter[0]
    true = 100 * rays.T @ rays.conj()
    assert np.linalg.norm(found - true) < 0.6 * np.linalg.norm(100 * np.eye(16) - true)


def test_a_white_channel_stays_white():
    model = learnt_model(complex_normal(np.random.default_rng(2), 500, 4, 16))
    assert np.linalg.norm(model.scatter - np.eye(16), axis=(1, 2)).mean() < 0.2 * np.linalg.norm(np.eye(16))
    assert not model.correlation.any() and not model.steady.any()


def test_the_correction_finds_a_covariance_of_no_geometry_and_spares_a_right_one():
    rng = np.random.default_rng(3)
    factor, probes = complex_normal(rng, 6, 2), complex_normal(rng, 150, 6)
    probes = (probes / np.linalg.norm(probes, axis=1, keepdims=True)).astype(np.complex64)
    true = factor @ factor.conj().T / 2 + 0.1 * np.eye(6)
    gains = np.einsum("mi,ij,mj->m", probes.conj(), true, probes).real * rng.gamma(20, 1 / 20, 150)
    wrong, right = corrected(np.array([np.eye(6), true]), probes, np.array([gains, gains]), np.full((2, 150), 20.0))
    assert np.linalg.norm(wrong - true) < 0.4 * np.linalg.norm(np.eye(6) - true)
    np.testing.assert_array_equal(right, true)


@pytest.mark.parametrize(
    ("correlation", "steady", "shadowing"), [(0, 0, 0), (0.7, 0, 0), (0.99, 0, 0), (0, 0.75, 0), (0, 0, 1.5)]
)
def test_memory_a_steady_part_and_shadowing_are_told_apart(correlation, steady, shadowing):
    rng = np.random.default_rng(4)
    values = np.sqrt(1 - steady) * gauss_markov(rng, correlation, 300, 30, 4, 5)
    values += np.sqrt(steady) * complex_normal(rng, 30, 4, 5)
    gains = abs(values) ** 2 * np.exp(shadowing * rng.standard_normal((300, 1, 4, 1))) * rng.uniform(1, 99, (30, 4, 5))
    contrasts = Contrasts(30, 4)
    for slot in range(300):
        sensed = rng.choice(30, 8, replace=False)
        contrasts.add(slot, sensed, gains[slot, sensed])
    found = np.median(contrasts.variation(), axis=1)
    assert 1 - found[0] == pytest.approx(1 - correlation, rel=0.3)
    assert found[1:] == pytest.approx([steady, shadowing], rel=0.25)


@pytest.mark.parametrize("known_start", [True, False])
def test_the_tracker_follows_a_channel_and_knows_its_error(known_start):
    rng, streams = np.random.default_rng(5), Streams(1, Purpose.AGENT)
    streams.seed([0], [0])
    channels = gauss_markov(rng, 0.99, 200, 1, 8)
    model = Model(np.zeros((1, 8), complex), np.eye(8, dtype=complex)[None], np.array([0.99]), np.zeros(1))
    tracker = Tracker(model, model.draw_scattered(256, streams, 0), channels[0] if known_start else None, 0, streams, 0)
    missed, claimed = [], []
    for channel in channels[1:]:
        mean, errors = tracker.forecast()
        missed.append((1 - likeness(mean[0, 0] + 1j * mean[0, 1] + 1e-9, channel[0])) * (abs(channel) ** 2).mean())
        claimed.append(2 * (errors**2).mean())
        probes = complex_normal(rng, 10, 8) / np.sqrt(8)
        tracker.observe(probes, abs(channel @ probes.conj().T) ** 2)
    assert np.mean(missed[50:]) < 0.1  # of a unit gain; one slot's change alone is 0.02
    assert 0.5 < np.mean(missed[50:]) / np.mean(claimed[50:]) < 2


@pytest.mark.parametrize("channel", ["rayleigh", "clustered"])
def test_it_has_a_fraction_of_pbrs_regret(channel):
    rivals = {value: f"pbr,exploration={value}" for value in (0, 0.3, 0.8)}
    regret = scores("RSMA-PBR-v0", rivals, channel=channel, scenario_seed=1000).regret
    assert regret["covariance"] < regret[["0", "0.3", "0.8"]].min() / 5


@pytest.mark.parametrize("codebook", ["random", "beams"])
def test_it_beats_planning_for_rayleigh_fading_on_clustered_channels(codebook):
    regret = scores("RSMA-Clustered-v0", {"prior": "prior"}, codebook=codebook, **MEDIUM).regret
    assert regret["covariance"] < regret["prior"] / 3


def test_tracking_beats_the_oracle_on_a_slow_channel():
    untracked = {"untracked": lambda env, seed: Covariance(env, seed, tracking=False)}
    regret = scores("RSMA-PBR-v0", untracked | {"pbr": "pbr"}, slot_correlation=0.99, **MEDIUM).regret
    assert regret["covariance"] < min(0, regret["pbr"], regret["untracked"]) - 0.3


def test_it_learns_with_the_antennas_in_any_order():
    env = gym.make("RSMA-Clustered-v0", **MEDIUM)
    order = np.random.default_rng(0).permutation(16)
    channel = rsma_gym.privileged(env).sample_channels(2000)[..., order]
    codebook = rsma_gym.problem(env).codebook[:, order]
    regret = scores("RSMA-PBR-v0", {"prior": "prior"}, channel=channel, codebook=codebook).regret
    assert regret["covariance"] < regret["prior"] / 2


def test_it_copes_with_a_drifting_interference_level():
    rng = np.random.default_rng(6)
    channel = rsma_gym.privileged(gym.make("RSMA-PBR-v0", channel="clustered", **MEDIUM)).sample_channels(2000)
    channel = channel / np.sqrt(1 + 3 * abs(gauss_markov(rng, 0.99, 2000, 4, 1)) ** 2)
    regret = scores("RSMA-PBR-v0", {"pbr": "pbr"}, channel=channel, **MEDIUM).regret
    assert regret["covariance"] < regret["pbr"] / 2


def test_it_halves_pbrs_regret_on_ray_traced_channels(data):
    file = {"channel": data / "channels/Channels_B_16_U_16_Ch_100.mat", "channel_axes": "antenna,user,slot"}
    regret = scores("RSMA-PBR-v0", {"pbr": "pbr"}, 8, normalize="user", scenario_seed=1000, **file).regret
    assert regret["covariance"] < regret["pbr"] / 2


def awkward_codebook():
    codebook = complex_normal(np.random.default_rng(7), 32, 8, 3)
    codebook[::2, :, 1] = codebook[3] = codebook[:, 5] = 0
    return codebook


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "kwargs",
    [
        {"n_users": 1},
        {"n_antennas": 1},
        {"n_sensed": 1},
        {"n_sensed": 32, "power_budget": 28},
        {"slot_correlation": 1},
        {"rician_k": 1e6, "angular_spread_deg": 0},
        {"initial_sweep": False, "noise_power": 1e3},
        {"rate_splitting": False},
        {"noise_power": 1e-20, "slot_correlation": 0.99},
        {"codebook": awkward_codebook()},
        {"channel": complex_normal(np.random.default_rng(8), 150, 2, 8) * (np.arange(150) % 3 > 0)[:, None, None]},
    ],
    ids="-".join,
)
def test_it_is_near_the_oracle_in_odd_scenarios(kwargs):
    reward = scores("RSMA-Small-v0", {"oracle": "oracle"}, 2, max_episode_steps=150, **kwargs).reward
    assert reward["covariance"] > 0.9 * reward["oracle"]


@pytest.mark.parametrize("n_slots", [1, 3, 20, 150])
@pytest.mark.parametrize("kwargs", [{}, {"slot_correlation": 0.99}, {"n_sensed": 32}, {"power_range": (1, 100)}])
@pytest.mark.filterwarnings("ignore:power_budget")
def test_no_episode_of_known_length_overspends(n_slots, kwargs):
    envs = gym.make_vec("RSMA-Small-v0", 3, max_episode_steps=n_slots, **kwargs)
    assert rsma_agents.run(envs, Covariance(envs, 0), 0)["power"].mean(axis=0).max() <= 20 + 1e-9


def test_an_endless_episode_keeps_the_budget_in_constant_memory():
    env = gym.make("RSMA-Small-v0", power_budget=18.5).unwrapped
    agent = Covariance(env, 0, window=50)
    assert agent.problem.horizon is None
    obs, info = env.reset(seed=0)
    agent.reset(obs, info)
    powers, sizes = [], []
    for slot in range(1, 2001):
        obs, *outcome, info = env.step(agent.act(obs))
        agent.learn(obs, *outcome, info)
        powers.append(info["power"])
        if slot % 1000 == 0:
            sizes.append(len(pickle.dumps(agent)))
    assert np.mean(powers) == pytest.approx(18.5, rel=0.005)
    assert sizes[1] < 1.02 * sizes[0]


def test_a_tracking_lane_equals_a_single_run_even_when_copied_midway():
    kwargs = {"slot_correlation": 0.95, "max_episode_steps": 40}
    envs, env = gym.make_vec("RSMA-Small-v0", 2, **kwargs), gym.make("RSMA-Small-v0", **kwargs)
    expected = rsma_agents.run(envs, Covariance(envs, 4), 4)["reward"][:, 1]
    agent = Covariance(env, 5)
    obs, info = env.reset(seed=5)
    agent.reset(obs, info)
    for reward in expected:
        env, agent = pickle.loads(pickle.dumps((env, agent)))
        obs, *outcome, info = env.step(agent.act(obs))
        agent.learn(obs, *outcome, info)
        assert outcome[0] == reward
    assert agent.episodes[0].tracker is not None


@pytest.mark.parametrize("argument", [{"window": 0}, {"window": 2.5}, {"effort": 0}, {"tracking": "no"}])
def test_bad_arguments_are_named(argument):
    with pytest.raises(ValueError, match=f"{next(iter(argument))}=.* is not allowed"):
        Covariance(gym.make("RSMA-Small-v0"), 0, **argument)


def test_a_reset_without_the_sweep_is_refused():
    env = gym.make("RSMA-Small-v0")
    with pytest.raises(ValueError, match="no sweep_gains"):
        Covariance(env, 0).reset(env.reset(seed=0)[0], {})
