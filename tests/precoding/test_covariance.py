"""The covariance agent: its parts against made-up channels of known truth, and the whole against its rivals."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import rsma_agents
import rsma_gym
from rsma_agents.precoding.covariance.agent import Covariance
from rsma_agents.precoding.covariance.columns import Columns
from rsma_agents.precoding.covariance.directions import OwnBeams, PlaneWaves, directions_for
from rsma_agents.precoding.covariance.model import Model
from rsma_agents.precoding.covariance.normals import Normals
from rsma_agents.precoding.covariance.retrieval import Retrieval
from rsma_agents.precoding.covariance.tracker import Tracker
from rsma_agents.precoding.covariance.variation import Contrasts, Variation
from rsma_gym.precoding import dft_beams, steering
from truth import complex_normal, gains_of

MEDIUM = {"n_antennas": 16, "n_precoders": 200, "max_episode_steps": 200, "scenario_seed": 1000}


def scores(env_id, agents, n_seeds=4, **kwargs):
    seeds = range(1000, 1000 + n_seeds)
    table = rsma_agents.evaluate(env_id, {"covariance": Covariance, **agents}, seeds, kwargs, n_jobs=1)
    return table.groupby("agent").mean(numeric_only=True)


def likeness(a, b):
    """|cos|² of the angle between two vectors, which ignores a common phase."""
    return abs(np.vdot(a, b)) ** 2 / (np.vdot(a, a) * np.vdot(b, b)).real


def gauss_markov(rng, correlation, n_slots, *shape):
    channels = complex_normal(rng, n_slots, *shape)
    for slot in range(1, n_slots):
        channels[slot] = correlation * channels[slot - 1] + np.sqrt(1 - correlation**2) * channels[slot]
    return channels


def learner_after(channels, **kwargs):
    env = gym.make("RSMA-PBR-v0", channel=lambda rng, n_slots: channels[:n_slots], n_precoders=200, **kwargs)
    agent = Covariance(env, 0)
    rsma_agents.run(env, agent, 0)
    return agent.learners[0]


def cluster_of_rays(rng, angles_deg, n_antennas, spread_deg=5):
    """Channels (slots, 1, L) of one user, whose rays lie evenly about `angles_deg` (slots,), and their covariances."""
    offsets = spread_deg * stats.norm.ppf((np.arange(20) + 0.5) / 20)
    rays = steering(np.radians(np.add.outer(angles_deg, offsets)), 0, (1, n_antennas)) / np.sqrt(20)
    return complex_normal(rng, len(rays), 1, 20) @ rays, rays.swapaxes(1, 2) @ rays.conj()


def error(found, true):
    """How far a covariance is off, as a share of how far a white one would be."""
    white = np.trace(true).real / len(true) * np.eye(len(true))
    return np.linalg.norm(found - true) / np.linalg.norm(white - true)


def test_the_sweep_gives_the_channel_up_to_a_phase():
    rng = np.random.default_rng(0)
    codebook, channel = complex_normal(rng, 60, 16, 3), complex_normal(rng, 2, 16) * [[1e-6], [1e3]]
    codebook[::4, :, 0] = 0
    columns = Columns(codebook)
    gains = columns.unit_gains(slice(None), np.array([gains_of(channel, precoder) for precoder in codebook]))
    for found, true in zip(Retrieval(columns).recover(gains, rng), channel, strict=True):
        assert likeness(found, true) > 0.999
        assert np.linalg.norm(found) == pytest.approx(np.linalg.norm(true), rel=0.01)


@pytest.mark.parametrize("kwargs", [{}, {"initial_sweep": False}, {"feedback_noise_db": 5}], ids=str)
def test_the_covariance_of_a_cluster_is_learnt_at_any_scale(kwargs):
    channels, true = cluster_of_rays(np.random.default_rng(1), np.full(501, 20), 16)
    learner = learner_after(1e-5 * channels, noise_power=1e-12, **kwargs)
    assert error(learner.model.scatter()[0], 100 * true[0]) < 0.3
    assert not learner.estimator.filter.drift.any()


def test_two_clusters_are_learnt_though_the_filter_knows_only_one():
    rng = np.random.default_rng(1)
    (left, of_left), (right, of_right) = (cluster_of_rays(rng, np.full(501, each), 32, 3) for each in (-30, 10))
    model = learner_after(left + right / 2, codebook="beams", n_sensed=10).model
    assert error(model.scatter()[0], of_left[0] + of_right[0] / 4) < 0.35


def test_a_white_channel_stays_white():
    model = learner_after(complex_normal(np.random.default_rng(2), 501, 4, 16)).model
    assert np.linalg.norm(model.scatter() - np.eye(16), axis=(1, 2)).mean() < 0.2 * np.linalg.norm(np.eye(16))
    assert not model.variation.correlation.any() and not model.steady.any()


def test_shadowing_is_kept_out_of_the_covariance():
    rng = np.random.default_rng(2)
    model = learner_after(complex_normal(rng, 501, 4, 16) * np.exp(rng.standard_normal((501, 4, 1)))).model
    assert model.variation.shadowing == pytest.approx(2, rel=0.2)
    # The median level is 1, and the mean is e² = 7.4.
    assert np.median(model.spectra.sum(axis=1)) == pytest.approx(1, rel=0.5)


def test_a_moving_cluster_is_followed():
    channels, true = cluster_of_rays(np.random.default_rng(3), np.linspace(-25, 25, 301), 32)
    learner = learner_after(channels, codebook="beams", max_episode_steps=300, episode_steps=300)
    found = learner.model.scatter()[0]
    assert learner.estimator.filter.drift.all()
    assert error(found, true[-1]) < 0.5 and error(found, true[-100]) > 1


def test_a_line_of_sight_is_found_with_its_share():
    rng, direct = np.random.default_rng(4), steering(0.4, 0, (1, 16))
    model = learner_after(np.sqrt(0.8) * direct + np.sqrt(0.2) * complex_normal(rng, 501, 1, 16), n_sensed=8).model
    assert likeness(model.steady[0], direct) > 0.97
    assert np.mean(abs(model.steady) ** 2) == pytest.approx(0.8, abs=0.15)
    assert np.trace(model.scatter()[0]).real / 16 + np.mean(abs(model.steady) ** 2) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("shape", [(1, 8), (8, 1), (2, 4), (1, 1)])
def test_plane_waves_are_the_arrays_responses(shape):
    waves, n_antennas = PlaneWaves(shape), np.prod(shape)
    n_directions = waves.distances.shape[1]
    responses = waves.synthesise(np.eye(n_directions, dtype=np.complex64))
    assert abs(responses @ dft_beams(shape).conj().T).max(axis=0) == pytest.approx(np.sqrt(n_antennas), rel=1e-5)
    np.testing.assert_allclose(responses.T @ responses.conj() / n_directions, np.eye(n_antennas), atol=1e-5)
    vectors = complex_normal(np.random.default_rng(0), 3, n_antennas)
    np.testing.assert_allclose(waves.analyse(vectors), vectors @ responses.conj().T, atol=1e-5)


@pytest.mark.parametrize(
    ("codebook", "order", "expected"),
    [("beams", slice(None), PlaneWaves), ("beams", "shuffled", OwnBeams), ("random", "shuffled", PlaneWaves)],
)
def test_an_unknown_geometry_is_read_from_a_codebook_of_beams(codebook, order, expected):
    order = np.random.default_rng(0).permutation(16) if order == "shuffled" else order
    precoders = rsma_gym.problem(gym.make("RSMA-PBR-v0", codebook=codebook, **MEDIUM)).codebook[:, order]
    assert type(directions_for(Columns(precoders), None)) is expected


@pytest.mark.parametrize(
    ("correlation", "steady", "shadowing", "noise_db"),
    [(0, 0, 0, 0), (0.7, 0, 0, 0), (0.99, 0, 0, 0), (0, 0.75, 0, 0), (0, 0, 1.5, 0), (0.99, 0, 0, 1.5), (0, 0, 0, 6)],
)
def test_memory_a_steady_part_shadowing_and_noise_are_told_apart(correlation, steady, shadowing, noise_db):
    rng = np.random.default_rng(4)
    values = np.sqrt(1 - steady) * gauss_markov(rng, correlation, 300, 30, 5, 4)
    values += np.sqrt(steady) * complex_normal(rng, 30, 5, 4)
    gains = abs(values) ** 2 * np.exp(shadowing * rng.standard_normal((300, 1, 1, 4))) * rng.uniform(1, 99, (30, 5, 4))
    gains *= 10 ** (rng.normal(0, noise_db, gains.shape) / 10)
    contrasts = Contrasts(rsma_gym.problem(gym.make("RSMA-PBR-v0", n_precoders=30, feedback_noise_db=noise_db)))
    for slot in range(300):
        sensed = rng.choice(30, 8, replace=False)
        contrasts.add(np.full(8, slot), sensed, gains[slot, sensed])
    found = [np.median(each) for each in contrasts.variation()[:3]]
    assert 1 - found[0] == pytest.approx(1 - correlation, rel=0.3 + 0.3 * noise_db)
    assert found[1:] == pytest.approx([steady, shadowing], rel=0.25, abs=0.05 * noise_db)


def white_model(n_antennas, correlation, report_noise=0.0):
    variation = Variation(*np.array([[correlation], [0]], np.float32), 0.0, report_noise)
    return Model(PlaneWaves((1, n_antennas)), np.full((1, 64), 1 / 64, np.float32), variation)


def test_draws_have_the_models_covariance_and_its_correlation_after_a_delay():
    rng, model = np.random.default_rng(0), white_model(4, 0.9)
    scattered = model.scattered(Normals(64, rng).draw(1, 20_000, 64))
    (sensed,), (used,), _ = model.draws(scattered, scattered, 3, rng)
    for a, b, expected in [(sensed, sensed, 1), (used, used, 1), (sensed, used, 0.9**3)]:
        np.testing.assert_allclose(a.T @ b.conj() / 20_000, expected * np.eye(4), atol=0.05)


def test_the_scatter_is_the_covariance_of_the_draws_beside_a_line_of_sight():
    rng, direct = np.random.default_rng(4), steering(0.4, 0, (1, 8))
    model = learner_after(np.sqrt(0.8) * direct + np.sqrt(0.2) * complex_normal(rng, 501, 1, 8), n_sensed=8).model
    assert np.mean(abs(model.steady) ** 2) > 0.5
    (drawn,) = model.scattered(Normals(64, rng).draw(1, 20_000, 64))
    np.testing.assert_allclose(drawn.T @ drawn.conj() / 20_000, model.scatter()[0], atol=0.02)


def test_an_unobserved_forecast_fades_to_the_prior():
    rng = np.random.default_rng(5)
    tracker, channel = Tracker(white_model(32, 0.9), Normals(64, rng), rng), complex_normal(rng, 1, 32)
    tracker.recall(channel, 2)
    for age in range(3, 9):
        mean, unknown, scattered, _ = tracker.forecast()
        np.testing.assert_allclose(mean, 0.9**age * channel, rtol=1e-4)
        assert unknown[0] == pytest.approx(1 - 0.81**age, rel=1e-4)
        assert np.mean(abs(scattered - mean) ** 2) == pytest.approx(1 - 0.81**age, rel=0.2)


def test_a_start_that_has_faded_to_subnormal_numbers_does_no_harm():
    rng = np.random.default_rng(5)
    tracker, probes = Tracker(white_model(8, 0.9), Normals(64, rng), rng), complex_normal(rng, 3, 8)
    tracker.recall(complex_normal(rng, 1, 8), 900)
    tracker.observe(probes, np.ones((1, 3)))
    assert np.isfinite(tracker.forecast().scattered).all()


@pytest.mark.parametrize(("known_start", "noise"), [(True, 0), (False, 0), (True, 0.1)])
def test_the_tracker_follows_a_channel_and_knows_its_error(known_start, noise):
    rng = np.random.default_rng(5)
    channels = gauss_markov(rng, 0.99, 200, 1, 8)
    tracker = Tracker(white_model(8, 0.99, noise), Normals(64, rng), rng)
    if known_start:
        tracker.recall(channels[0], 0)
    missed, claimed, drawn = [], [], []
    for channel in channels[1:]:
        mean, unknown, scattered, _ = tracker.forecast()
        missed.append((1 - likeness(mean[0] + 1e-9, channel[0])) * (abs(channel) ** 2).mean())
        claimed.append(unknown[0])
        drawn.append((abs(scattered - mean) ** 2).mean())
        probes = complex_normal(rng, 10, 8) / np.sqrt(8)
        tracker.observe(probes, abs(channel @ probes.conj().T) ** 2 * rng.lognormal(0, np.sqrt(noise), 10))
    assert (missed[0] < 0.1) == known_start
    assert np.mean(missed[50:]) < 0.1 + noise  # of a unit gain; one slot's change alone is 0.02
    assert 0.5 < np.mean(missed[50:]) / np.mean(claimed[50:]) < 2
    assert np.mean(drawn[50:]) == pytest.approx(np.mean(claimed[50:]), rel=0.2)


def test_it_follows_moving_users_better_than_pbr():
    regret = scores("RSMA-Mobile-v0", {"pbr": "pbr-discounted"}, 2, speed_mps=25, scenario_seed=1000).regret
    assert regret["covariance"] < 0.6 * regret["pbr"]


@pytest.mark.parametrize("told", [True, False])
def test_it_learns_a_planar_array_even_if_not_told_its_shape(told):
    kwargs = {"array_shape": (4, 4), "codebook": "dft", "n_precoders": 200, "scenario_seed": 1000}
    if not told:
        env = gym.make("RSMA-Clustered-v0", **kwargs)
        kwargs = {"channel": rsma_gym.privileged(env).sample_channels(2000), "codebook": rsma_gym.problem(env).codebook}
    regret = scores("RSMA-Clustered-v0", {"pbr": "pbr"}, **kwargs).regret
    assert regret["covariance"] < regret["pbr"] / (3 if told else 2)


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
    regret = scores("RSMA-PBR-v0", {"pbr": "pbr"}, channel=channel, codebook=codebook).regret
    assert regret["covariance"] < regret["pbr"] / 2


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
        {"rician_k": 1e6, "slot_correlation": 0.99},
        {"initial_sweep": False, "noise_power": 1e3},
        {"rate_splitting": False},
        {"feedback_noise_db": 6, "feedback_step_db": 3},
        {"feedback_delay": 2},
        {"feedback_delay": 2, "slot_correlation": 0.99},
        {"objective": "max-min"},
        {"objective": "energy-efficiency"},
        {"objective": "proportional", "min_rate": 0.5},
        {"noise_power": 1e-20, "slot_correlation": 0.99},
        {"codebook": awkward_codebook()},
        {"channel": complex_normal(np.random.default_rng(8), 151, 2, 8) * (np.arange(151) % 3 > 0)[:, None, None]},
    ],
    ids="-".join,
)
def test_it_is_near_the_oracle_in_odd_scenarios(kwargs):
    reward = scores("RSMA-Small-v0", {"oracle": "oracle"}, 2, max_episode_steps=150, **kwargs).reward
    assert reward["covariance"] > 0.9 * reward["oracle"]


@pytest.mark.parametrize("n_slots", [1, 3, 20, 100])
@pytest.mark.parametrize(
    "kwargs", [{}, {"slot_correlation": 0.99}, {"n_sensed": 32}, {"power_range": (1, 100)}, {"feedback_delay": 4}]
)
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
    assert agent.learners[0].tracker is not None


@pytest.mark.parametrize("argument", [{"window": 0}, {"window": 2.5}, {"effort": 0}, {"tracking": "no"}])
def test_bad_arguments_are_named(argument):
    with pytest.raises(ValueError, match=f"{next(iter(argument))}=.* is not allowed"):
        Covariance(gym.make("RSMA-Small-v0"), 0, **argument)


def test_a_reset_without_the_sweep_is_refused():
    env = gym.make("RSMA-Small-v0")
    with pytest.raises(ValueError, match="no sweep_gains"):
        Covariance(env, 0).reset(env.reset(seed=0)[0], {})
