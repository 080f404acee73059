"""The channel models, against closed forms."""

import pickle

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import j0

import rsma_gym
from rsma_gym.precoding import dft_beams, steering
from rsma_gym.radio.channels import moving
from rsma_gym.radio.channels.base import from_planes
from rsma_gym.radio.channels.building import build_channel
from rsma_gym.radio.channels.recorded import Power
from rsma_gym.radio.geometry import cluster_covariance
from rsma_gym.radio.settings import ChannelSettings
from truth import complex_normal, gains_of, planar_response

SMALL = {"n_antennas": 8, "n_precoders": 20, "power_budget": 28}


def channel_of(new_users=False, noise_power=1.0, **arguments):
    settings = ChannelSettings(**arguments)
    return build_channel(settings, default_antennas=8, power=Power(1, noise_power, "noise_power"), new_users=new_users)


def started(channel, n_lanes, n_steps=None):
    playback = channel.play(n_lanes)
    playback.start(np.arange(n_lanes), range(n_lanes), n_steps)
    return playback


def slots_of(playback, n_slots):
    """Complex (slots, lanes, K, L)."""
    slots = []
    for _ in range(n_slots):
        slots.append(from_planes(playback.planes))
        playback.advance(np.arange(len(playback.planes)))
    return np.array(slots)


def white(rng, n_slots):
    return complex_normal(rng, n_slots, 6, 8)


def test_planar_steering_has_its_closed_form():
    assert_allclose(steering(0.4, -0.3, (3, 5)), planar_response(0.4, -0.3, 3, 5))
    assert_allclose(steering(0.4, 0, (1, 6)), np.exp(1j * np.pi * np.sin(0.4) * np.arange(6)))


@pytest.mark.parametrize("shape", [(1, 8), (2, 4), (3, 1)])
def test_dft_beams_are_products_of_oversampled_dft_columns(shape):
    up, along = (np.fft.ifft(np.eye(4 * n), norm="forward")[: 4 * n if n > 1 else 1, :n] for n in shape)
    assert_allclose(dft_beams(shape), np.kron(up, along) / np.sqrt(np.prod(shape)), atol=1e-12)


def test_a_planar_clusters_covariance_equals_monte_carlo():
    azimuths, elevations = np.random.default_rng(0).normal([0.6, -0.3], 0.2, (50_000, 2)).T
    waves = planar_response(azimuths, elevations, 3, 4)
    assert_allclose(cluster_covariance(0.6, -0.3, 0.2, (3, 4)), waves.T @ waves.conj() / len(waves), atol=0.015)


@pytest.mark.parametrize(
    "arguments",
    [
        {"channel": "rayleigh", "rician_k": 1e12},
        {"channel": "clustered", "angular_spread_deg": 0},
        {"channel": "moving", "angular_spread_deg": 0},
    ],
)
def test_a_single_path_reaches_a_planar_array_from_the_sector_below(arguments):
    grids = slots_of(started(channel_of(array_shape=(3, 4), n_users=40, **arguments), 1), 1).reshape(40, 3, 4)
    elevations = np.arcsin(np.angle(grids[:, 1, 0] / grids[:, 0, 0]) / np.pi)
    azimuths = np.arcsin(np.angle(grids[:, 0, 1] / grids[:, 0, 0]) / np.pi / np.cos(elevations))
    expected = grids[:, :1, 0] * planar_response(azimuths, elevations, 3, 4)
    assert_allclose(grids.reshape(40, 12), expected, atol=1e-4)
    assert 50 < abs(np.degrees(azimuths)).max() <= 60.01
    distances = -25 / np.tan(elevations)
    assert 39.9 < distances.min() < 50 and 110 < distances.max() < 120.1


@pytest.mark.parametrize(("speed_mps", "carrier_ghz", "slot_s"), [(15, 3.5, 0.01), (8, 3.5, 0.001), (3, 28, 0.0002)])
def test_moving_users_have_unit_gain_and_jakess_correlation(speed_mps, carrier_ghz, slot_s):
    channel = channel_of(channel="moving", speed_mps=speed_mps, carrier_ghz=carrier_ghz, slot_s=slot_s, n_users=20)
    slots = slots_of(started(channel, 200), 13)
    # 4,000 users, and terms of variance at most 1, give a standard error of 0.016.
    assert_allclose((abs(slots) ** 2).mean(axis=(0, 1, 2)), 1, atol=0.05)
    jakes = j0(2 * np.pi * speed_mps * carrier_ghz / 0.299792458 * slot_s * np.arange(13))
    assert_allclose((slots[..., 0] * slots[0, ..., 0].conj()).mean(axis=(1, 2)), jakes, atol=0.05)
    assert_allclose([channel.correlation(delay) for delay in range(13)], jakes, atol=1e-12)


@pytest.mark.parametrize("shape", [(1, 64), (1, 7), (3, 5)])
def test_a_moving_channel_is_the_sum_of_its_rays(shape):
    playback = started(channel_of(channel="moving", array_shape=shape, angular_spread_deg=9, noise_power=4.0), 1)
    cos_a, sin_a, cos_e, sin_e, phases, dopplers = playback.rays[0].astype(float)
    slots_of(playback, 3)
    ahead, aside = playback.users[0, :, :2].T[..., None]
    azimuths = np.arctan2(aside, ahead) + np.arctan2(sin_a, cos_a)
    elevations = (np.arctan2(-25, np.hypot(ahead, aside)) + np.arctan2(sin_e, cos_e)) * (shape[0] > 1)
    waves = np.exp(2j * np.pi * (phases + 3 * dopplers))[..., None] * planar_response(azimuths, elevations, *shape)
    assert_allclose(from_planes(playback.planes[0]), waves.sum(axis=1) / np.sqrt(20 * 4), atol=1e-4)
    assert np.degrees(np.arctan2(sin_a, cos_a).std()) == pytest.approx(9, rel=0.25)
    assert np.degrees(np.arctan2(sin_e, cos_e).std()) == pytest.approx(9 * (shape[0] > 1), rel=0.25)


def test_users_walk_straight_and_turn_back_at_the_edges():
    playback = started(channel_of(channel="moving", speed_mps=20, slot_s=0.05, n_users=30), 1)
    places = []
    for _ in range(500):
        places.append(playback.users[0, :, moving.AHEAD] + 1j * playback.users[0, :, moving.ASIDE])
        playback.advance(np.arange(1))
    distances, angles, steps = np.abs(places), np.degrees(np.angle(places)), np.diff(places, axis=0)
    assert 40 <= distances.min() < 41 and 119 < distances.max() <= 120 and 59 < abs(angles).max() <= 60
    assert abs(steps).mean() > 0.9
    for walked in steps.T:
        along = walked / walked[abs(walked).argmax()] * abs(walked).max()
        assert set(along.round(9).tolist()) == {-1, 0, 1}


def test_blockage_follows_its_markov_chain_and_leaves_the_channel_beneath():
    blocked, clear = channel_of(blockage=(0.05, 5, 20), slot_correlation=0.9), channel_of(slot_correlation=0.9)
    slots = slots_of(started(blocked, 300), 100)
    factors = slots / slots_of(started(clear, 300), 100)
    states = abs(factors[..., 0]) < 0.5
    assert_allclose(factors, np.broadcast_to(np.where(states, 0.1, 1)[..., None], factors.shape), rtol=1e-5)
    assert states[0].mean() == pytest.approx(0.2, abs=0.035)
    assert states[1:][~states[:-1]].mean() == pytest.approx(0.05, abs=0.003)
    assert states[1:][states[:-1]].mean() == pytest.approx(0.8, abs=0.01)
    assert abs(np.corrcoef(states[..., 0].ravel(), states[..., 1].ravel())[0, 1]) < 0.04
    measured = (slots[4:] * slots[:-4].conj()).mean().real / (abs(slots) ** 2).mean()
    assert blocked.correlation(4) == pytest.approx(measured, abs=0.01)


@pytest.mark.parametrize("name", ["rayleigh", "clustered"])
def test_fading_states_its_correlation_and_samples_pairs_with_it(name):
    channel = channel_of(channel=name, rician_k=1, slot_correlation=0.8)
    earlier, later = channel.sample_pairs(20_000, 3, seed=0)
    assert channel.correlation(3) == pytest.approx((1 + 0.8**3) / 2)
    assert (later * earlier.conj()).mean() == pytest.approx(channel.correlation(3), abs=0.015)


def test_given_channels_measure_their_correlation():
    def turning(rng, n_slots):
        return np.exp(0.5j * np.arange(n_slots))[:, None, None] * complex_normal(rng, 4, 8)

    recording = turning(np.random.default_rng(0), 30)
    for source in (turning, recording):
        assert channel_of(channel=source).correlation(2) == pytest.approx(np.cos(1))
    earlier, later = channel_of(channel=recording).sample_pairs(99, 2, seed=0)
    assert len(earlier) == 28
    assert_allclose(later, earlier * np.exp(1j))


def test_new_users_stand_anywhere_in_the_sector():
    def azimuths(new_users):
        channel = channel_of(new_users, channel="clustered", angular_spread_deg=0, n_antennas=2, n_users=1)
        first, second = slots_of(started(channel, 200), 2)[:, :, 0].transpose(2, 0, 1)
        return np.degrees(np.arcsin(np.angle(second / first) / np.pi))

    assert np.ptp(azimuths(False)) < 0.01
    drawn = azimuths(True)
    assert_allclose(drawn[0], drawn[1], atol=0.01)
    assert stats.kstest(drawn[0], "uniform", (-60, 120)).pvalue > 0.001


@pytest.mark.parametrize("as_function", [False, True])
def test_new_users_of_a_given_channel_come_with_their_mean_gains(as_function):
    def numbered(rng, n_slots):
        return np.arange(7.0)[:, None] * np.ones((n_slots, 7, 2))

    channel = channel_of(True, 0.25, channel=numbered if as_function else numbered(None, 9), n_users=2)
    playback = started(channel, 40, n_steps=3)
    users = playback.planes[:, :, 0, 0] / 2
    assert set(users.ravel()) == {1, 2, 3, 4, 5, 6} and (users[:, 0] != users[:, 1]).all()
    assert_allclose(playback.mean_gains, users**2 / 0.25)


SCENARIOS = {
    "moving": {"channel": "moving", "array_shape": (2, 4), "codebook": "dft"},
    "blocked": {"channel": "clustered", "slot_correlation": 0.5, "blockage": (0.3, 2, 10), "snr_db": 7},
    "recorded": {"channel": white(np.random.default_rng(0), 40), "blockage": (0.3, 2, 10)},
    "function": {"channel": white, "normalize": "user"},
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_episodes_channels_are_those_that_every_form_plays(name):
    arguments = SMALL | SCENARIOS[name]
    envs = gym.make_vec("RSMA-PBR-v0", 3, max_episode_steps=6, **arguments)
    env = gym.make("RSMA-PBR-v0", max_episode_steps=6, episode_steps=6, **arguments)
    cells = pettingzoo.make("parallel", "rsma/multi_cell-v0", n_cells=1, max_cycles=6, **arguments)
    access, known = rsma_gym.privileged(envs), rsma_gym.problem(env)
    with pytest.raises(gym.error.ResetNeeded):
        access.episode_channels(2, 6)
    envs.reset(seed=5), env.reset(seed=7), cells.reset(seed=7)
    channels = access.episode_channels(2, 6)
    assert not np.allclose(channels, access.episode_channels(1, 6))
    for step, channel in enumerate(channels):
        env = pickle.loads(pickle.dumps(env)) if name != "function" else env
        assert_array_equal(access.episode_channels(2, 1)[0], channel)
        obs = envs.step([[step, 8, 9]] * 3)[0][2]
        assert_allclose(obs, gains_of(channel, known.codebook[[step, 8, 9]], known.noise_power).ravel(), atol=1e-3)
        assert_array_equal(env.step([step, 8, 9])[0], obs)
        assert_array_equal(cells.step({"cell_0": [step, 8, 9]})[0]["cell_0"], obs)
    assert not access.has_distribution
    with pytest.raises(ValueError, match="no fixed distribution"):
        access.sample_channels(1)


def test_a_function_is_asked_for_the_episode_and_its_sweep():
    calls = []

    def remembered(rng, n_slots):
        calls.append(white(rng, n_slots)[:, :3])
        return calls[-1]

    env = gym.make("RSMA-PBR-v0", channel=remembered, max_episode_steps=700, episode_steps=700, **SMALL)
    sweep = env.reset(seed=0)[1]["sweep_gains"]
    assert calls[-1].shape == (701, 3, 8)
    assert_allclose(sweep, gains_of(calls[-1][0], rsma_gym.problem(env).codebook), rtol=1e-5)
    assert_array_equal(rsma_gym.privileged(env).episode_channels(0, 999), calls[-1][1:])
    env.reset(), env.reset(seed=0)
    assert not np.allclose(calls[-3], calls[-2]) and np.array_equal(calls[-3], calls[-1])


def test_a_function_without_a_time_limit_gives_500_steps_also_when_blocked():
    channel = channel_of(channel=lambda rng, n_slots: np.full((n_slots, 1, 2), 3.0), blockage=(0.5, 2, 10))
    playback = started(channel, 1)
    assert playback.steps == [500] and playback.mean_gains == [[9]]


def test_functions_can_be_named(tmp_path, monkeypatch):
    source = "import numpy as np\nflat = lambda rng, n: np.ones((n, 2, 8))\nspent = lambda rates, power: -power"
    (tmp_path / "named_models.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    env = gym.make("RSMA-PBR-v0", channel="named_models:flat", objective="named_models:spent", **SMALL)
    env.reset(seed=0)
    assert env.step([0, 1, 2])[1] == -rsma_gym.problem(env).powers[:3].min()
    assert env.unwrapped.simulator.data_files() == []


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rng, n: np.ones((n, 8)), r"shape \(2, 8\).*slots=2.*users, antennas"),
        (lambda rng, n: np.ones((4, n, 8)), r"shape \(4, 2, 8\)"),
        (lambda rng, n: np.ones((n, 4, min(n, 8))), "2 antennas in its first call"),
        (lambda rng, n: np.where(np.arange(n)[:, None, None] == 9, np.nan, white(rng, n)), r"nan.*\(9, 0, 0\)"),
        (lambda rng, n: None, "type object"),
        (lambda rng, n: 1e-6 * white(rng, n), "SNR.*normalize"),
        ("no_such_module:draw", "cannot be loaded"),
    ],
)
def test_a_bad_function_is_named(function, message):
    with pytest.raises(ValueError, match=message):
        gym.make("RSMA-PBR-v0", channel=function, n_precoders=20, power_budget=28).reset(seed=0)


def test_other_cells_interfere_relative_to_a_functions_gain():
    def rewards(scale):
        arguments = {"channel": lambda rng, n: scale * white(rng, n), "noise_power": scale**2, "cross_gain_db": 0}
        cells = pettingzoo.make("parallel", "rsma/multi_cell-v0", **SMALL, **arguments)
        cells.reset(seed=0)
        return list(cells.step({name: [0, 1, 2] for name in cells.agents})[1].values())

    assert_allclose(rewards(1e-5), rewards(1), rtol=1e-4)


def test_a_functions_users_without_a_path_do_not_dilute_its_correlation():
    def half_are_static(rng, n_slots):
        return (complex_normal(rng, 1, 4, 8) * [[1], [0], [1], [0]]).repeat(n_slots, axis=0)

    assert channel_of(channel=half_are_static, n_users=2).correlation(3) == pytest.approx(1)


def test_a_functions_first_few_slots_do_not_set_the_number_of_users():
    def one_comes_late(rng, n_slots):
        channels = complex_normal(rng, n_slots, 4, 8)
        channels[:5, 0] = 0
        return channels

    assert channel_of(channel=one_comes_late).n_users == 4


def test_the_scenario_does_not_matter_where_each_episode_draws_a_functions_users():
    def many(rng, n_slots):
        return complex_normal(rng, n_slots, 9, 8)

    first, second = (channel_of(new_users=True, channel=many, scenario_seed=seed) for seed in (0, 1))
    assert_array_equal(started(first, 3, 2).planes, started(second, 3, 2).planes)
    assert first.correlation(1) == second.correlation(1)


@pytest.mark.parametrize("name", ["speed_mps", "carrier_ghz", "slot_s"])
def test_motion_that_would_overflow_is_refused(name):
    with pytest.raises(ValueError, match=name):
        channel_of(channel="moving", **{name: 1e308})


def test_a_user_who_is_silent_in_the_slots_played_is_left_out_or_named():
    channels = complex_normal(np.random.default_rng(0), 10, 3, 8)
    channels[5:, 1] = 0
    part = {"channel": channels, "channel_slots": (5, 10)}
    played = slots_of(started(channel_of(new_users=True, n_users=2, **part), 1), 5)
    assert_array_equal(played[:, 0], channels[5:, [0, 2]])
    with pytest.raises(ValueError, match=r"user 1 .* zero throughout channel_slots"):
        channel_of(**part)
