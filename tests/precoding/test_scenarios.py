import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import rsma_gym
from rsma_gym.precoding import dft_beams, slot
from rsma_gym.radio.geometry import cluster_covariance
from truth import complex_normal, planar_response


def problem(**kwargs):
    return rsma_gym.problem(gym.make("RSMA-PBR-v0", **kwargs))


def stream_powers(codebook):
    return (abs(codebook) ** 2).sum(axis=1)


@pytest.mark.parametrize("name", ["random", "beams", "dft"])
def test_codebooks_follow_the_power_rules(name):
    known = problem(codebook=name)
    split = stream_powers(known.codebook)
    np.testing.assert_allclose(split.sum(axis=1), known.powers)
    assert stats.kstest(known.powers, "uniform", (17, 11)).pvalue > 0.001
    common_only, private_only = ~split[:, 1:].any(axis=1), split[:, 0] == 0
    assert common_only.sum() == private_only.sum() == 100
    assert 400 < np.flatnonzero(common_only).mean() < 600
    mixed = ~common_only & ~private_only
    assert stats.kstest((split[:, 0] / known.powers)[mixed], "beta", (1, 4)).pvalue > 0.001


def test_the_private_codebook_keeps_directions_and_powers():
    mixed, private = problem(), problem(codebook="private")
    assert not private.codebook[:, :, 0].any()
    np.testing.assert_allclose(stream_powers(private.codebook).sum(axis=1), mixed.powers)
    overlap = abs((mixed.codebook.conj() * private.codebook).sum(axis=1)) ** 2
    np.testing.assert_allclose(overlap, stream_powers(mixed.codebook) * stream_powers(private.codebook), atol=1e-9)


@pytest.mark.parametrize("shape", [(1, 8), (2, 4)])
def test_the_dft_codebook_draws_from_the_whole_grid(shape):
    columns = problem(codebook="dft", array_shape=shape).codebook.swapaxes(1, 2).reshape(-1, 8)
    columns = columns[columns.any(axis=1)]
    overlaps = abs(columns @ dft_beams(shape).conj().T) / np.linalg.norm(columns, axis=1, keepdims=True)
    np.testing.assert_allclose(overlaps.max(axis=1), 1)
    assert len(set(overlaps.argmax(axis=1))) == len(dft_beams(shape))


def test_beams_on_a_planar_array_point_at_the_sector():
    grids = problem(codebook="beams", array_shape=(8, 16)).codebook[:, :, 1].reshape(-1, 8, 16).conj()
    sides = {(grid.any(axis=1).sum(), grid.any(axis=0).sum()) for grid in grids}
    assert sides == {(0, 0), (1, 2), (2, 4), (4, 8), (8, 16)}
    full = grids[grids.all(axis=(1, 2))]
    elevations = np.arcsin(np.angle(full[:, 1, 0]) / np.pi)
    azimuths = np.arcsin(np.angle(full[:, 0, 1]) / np.pi / np.cos(elevations))
    np.testing.assert_allclose(full.reshape(-1, 128), full[:, :1, 0] * planar_response(azimuths, elevations, 8, 16))
    assert (abs(azimuths) <= np.pi / 3).all() and (abs(-25 / np.tan(elevations) - 80) <= 40).all()


@pytest.mark.parametrize("name", ["random", "beams", "dft"])
def test_without_a_common_stream_its_power_moves_to_the_private_ones(name):
    mixed, private = problem(codebook=name, n_antennas=8), problem(codebook=name, n_antennas=8, common_stream=False)
    before, after = stream_powers(mixed.codebook)[:, 1:], stream_powers(private.codebook)
    had_private = before.any(axis=1)
    assert not after[:, 0].any()
    np.testing.assert_array_equal(private.powers, mixed.powers)
    np.testing.assert_allclose(after[~had_private, 1:], np.outer(mixed.powers[~had_private], [0.25] * 4))
    growth = np.sqrt(mixed.powers[had_private] / before[had_private].sum(axis=1))[:, None, None]
    np.testing.assert_allclose(private.codebook[had_private, :, 1:], growth * mixed.codebook[had_private, :, 1:])
    given = problem(codebook=mixed.codebook, common_stream=False)
    np.testing.assert_allclose(given.codebook, private.codebook[had_private])


@pytest.mark.parametrize("dtype", [np.complex128, np.complex64])
def test_a_codebook_normalised_to_the_budget_is_within_it(dtype):
    codebook = complex_normal(np.random.default_rng(0), 500, 64, 5).astype(dtype)
    codebook *= 20**0.5 / np.linalg.norm(codebook, axis=(1, 2), keepdims=True)
    codebook[0] *= 1.0001
    env = gym.make("RSMA-PBR-v0", codebook=codebook)
    powers = rsma_gym.problem(env).powers
    assert (powers[1:] == 20).all() and powers[0] == pytest.approx(20.004, abs=1e-4)
    env.reset(seed=0)
    assert not any(env.step([index] * 3)[4]["queue"] for index in range(1, 30))


def test_snr_db_is_the_budget_over_the_noise():
    first, second = (
        gym.make("RSMA-Small-v0", power_budget=25, **how) for how in ({"snr_db": 20}, {"noise_power": 0.25})
    )
    assert rsma_gym.problem(first).noise_power == 0.25
    np.testing.assert_array_equal(first.reset(seed=0)[1]["sweep_gains"], second.reset(seed=0)[1]["sweep_gains"])


def test_the_cluster_covariance_equals_monte_carlo():
    angles = np.random.default_rng(0).normal(0.6, 0.1, 200_000)
    waves = np.exp(1j * np.pi * np.outer(np.sin(angles), np.arange(12)))
    np.testing.assert_allclose(cluster_covariance(0.6, 0, 0.1, (1, 12)), waves.T @ waves.conj() / len(waves), atol=0.01)


@pytest.mark.parametrize("channel", ["rayleigh", "clustered"])
@pytest.mark.parametrize("rician_k", [0, 3])
def test_fading_has_unit_gain_and_the_asked_line_of_sight(channel, rician_k):
    env = gym.make("RSMA-PBR-v0", channel=channel, rician_k=rician_k, n_antennas=16, noise_power=4.0)
    channels = rsma_gym.privileged(env).sample_channels(40_000)
    np.testing.assert_allclose((abs(channels) ** 2).mean(axis=0), 1, atol=0.03)
    np.testing.assert_allclose(abs(channels.mean(axis=0)) ** 2, rician_k / (1 + rician_k), atol=0.02)
    scattered = (channels - channels.mean(axis=0))[:, 0]
    neighbours = abs((scattered[:, 1:] * scattered[:, :-1].conj()).mean()) * (1 + rician_k)
    assert neighbours > 0.94 if channel == "clustered" else neighbours < 0.01


@pytest.mark.parametrize("channel", ["rayleigh", "clustered"])
@pytest.mark.parametrize("correlation", [0, 0.7])
def test_gains_correlate_as_the_square_of_the_slot_correlation(channel, correlation):
    envs = gym.make_vec(
        "RSMA-PBR-v0", 300, channel=channel, slot_correlation=correlation, n_precoders=10, power_budget=28
    )
    envs.reset(seed=0)
    gains = np.array([envs.step(np.zeros((300, 3), int))[0][:, 1] for _ in range(300)])
    assert np.corrcoef(gains[1:].ravel(), gains[:-1].ravel())[0, 1] == pytest.approx(correlation**2, abs=0.02)


def test_the_world_depends_on_neither_actions_nor_the_sweep_nor_privileged_reads():
    first, second = gym.make("RSMA-Clustered-v0"), gym.make("RSMA-Clustered-v0", initial_sweep=False)
    first.reset(seed=1)
    assert second.reset(seed=1)[1].keys() == {"queue"}
    for step in range(5):
        rsma_gym.privileged(first).sample_channels(3)
        assert first.step([7, step, 9])[4]["sensed_rates"][0] == second.step([500, 7, 7])[4]["sensed_rates"][2]


def test_a_tie_goes_to_the_cheaper_precoder_in_any_order():
    env = gym.make("RSMA-PBR-v0", rate_splitting=False)
    known = rsma_gym.problem(env)
    silent = np.flatnonzero(~known.codebook[:, :, 1:].any(axis=(1, 2)))[:3]
    env.reset(seed=0)
    assert env.step(silent)[4]["power"] == env.step(silent[::-1])[4]["power"] == known.powers[silent].min()


@pytest.mark.parametrize(
    ("action", "named"),
    [
        ([0, 1, 1000], "1000"),
        ([-1, 0, 1], "-1"),
        ([0, 1.5, 2], "1.5"),
        ([0, np.nan, 2], "nan"),
        ([0, np.inf, 1], "inf"),
        ([0, 1], r"\[0, 1\]"),
        ([[0, 1, 2]], "shape"),
        ("abc", "abc"),
        (None, "None"),
        ([True, False, True], "True"),
        (np.array([2**63, 0, 1], np.uint64), "9223372036854775808"),
        ([0, [1], 2], "shape"),
    ],
)
def test_an_illegal_action_changes_nothing(action, named):
    env, twin = gym.make("RSMA-PBR-v0"), gym.make("RSMA-PBR-v0")
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(ValueError, match=f"{named}.*give|give.*{named}"):
        env.step(action)
    assert env.step([1.0, 2.0, 3.0])[1] == twin.step([1, 2, 3])[1]


def test_no_kind_of_action_recompiles():
    env = gym.make("RSMA-PBR-v0")
    env.reset(seed=0)
    env.step([1, 2, 3])
    compiled = len(slot.run.signatures)
    for action in (np.arange(3, dtype=np.int8), np.arange(6.0)[::2], np.broadcast_to(np.uint16(4), 3)):
        other = gym.make("RSMA-PBR-v0", n_antennas=8, n_users=2, objective="max-min")
        other.reset(seed=0)
        np.testing.assert_array_equal(other.step(action)[4]["sensed"], action)
    assert len(slot.run.signatures) == compiled


RECORDING = complex_normal(np.random.default_rng(0), 12, 6, 8)


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"n_users": 0}, "n_users=0"),
        ({"n_users": 2.5}, "n_users=2.5"),
        ({"n_user": 2}, "did you mean 'n_users'"),
        ({"n_sensed": 1001}, "from 1 to 1000"),
        ({"power_budget": 10}, "cheapest"),
        ({"power_range": (9, 3)}, "at least 9"),
        ({"noise_power": 0}, "above 0"),
        ({"pilot_overhead": 0.4}, "1/3"),
        ({"channel": "raleigh"}, "'rayleigh'"),
        ({"rate_splitting": "no"}, "True or False"),
        ({"slot_correlation": np.nan}, "slot_correlation=nan"),
        ({"angular_spread_deg": 9}, "no effect"),
        ({"speed_mps": 3}, "no effect unless channel='moving'"),
        ({"channel": "moving", "speed_mps": -1}, "speed_mps=-1"),
        ({"channel": "moving", "slot_correlation": 0.5}, "no effect"),
        ({"blockage": 0.1}, "3 values"),
        ({"blockage": (0.1, 0.5, 10)}, r"blockage\[1\]=0.5"),
        ({"array_shape": (4, 4), "n_antennas": 64}, "n_antennas is 64 but array_shape has 16"),
        ({"array_shape": (0, 4)}, r"array_shape\[0\]=0"),
        ({"snr_db": 10, "noise_power": 2}, "beside snr_db"),
        ({"feedback_noise_db": -1}, "feedback_noise_db=-1"),
        ({"feedback_step_db": 1e-50}, "feedback_step_db=1e-50"),
        ({"feedback_delay": 0.5}, "feedback_delay=0.5"),
        ({"codebook": np.ones((5, 8, 1)) * [1, 0], "common_stream": False}, "only common columns"),
        ({"n_precoders": 10**9}, "limit of 4 GiB"),
        ({"codebook": np.ones((5, 8, 3)), "n_users": 4}, "n_users is 4 but the codebook has 2"),
        ({"codebook": np.ones((5, 4, 3)), "channel": RECORDING}, "the codebook has 4 but the channel has 8"),
        ({"channel": RECORDING, "n_antennas": 64}, "n_antennas is 64"),
        ({"channel": RECORDING, "n_users": 7}, "has 6"),
        ({"channel": RECORDING * 1e-5}, "noise_power.*normalize"),
        ({"channel": RECORDING * np.nan}, "finite"),
        ({"channel": RECORDING[0]}, "channel_axes"),
        ({"channel": RECORDING, "channel_axes": "user,user,antenna"}, "once"),
        ({"channel": RECORDING, "channel_slots": (3, 20)}, "from 4 to 12"),
        ({"channel": RECORDING, "rician_k": 1}, "no effect"),
    ],
)
def test_a_bad_argument_is_named(kwargs, message):
    with pytest.raises(ValueError, match=message):
        gym.make("RSMA-PBR-v0", **kwargs)


def test_a_budget_under_the_nth_cheapest_warns():
    with pytest.warns(UserWarning, match="fewer than n_sensed"):
        problem(power_budget=np.sort(problem().powers)[1])


def slots_played(seed, limit=30, **kwargs):
    """Slot s has gain s + 1, so that the observation names it."""
    channel = np.sqrt(np.arange(1.0, 13))[:, None]
    env = gym.make("RSMA-PBR-v0", channel=channel, channel_axes="slot,antenna", codebook=np.ones((1, 1, 2)), n_sensed=1,
                   max_episode_steps=limit, episode_steps=limit, **kwargs)  # fmt: skip
    env.reset(seed=seed)
    played, truncated = [], False
    while not truncated:
        obs, _, _, truncated, _ = env.step([0])
        played.append(round(obs[0]) - 1)
    return played


def test_a_recording_plays_in_order_from_a_seeded_start_that_leaves_room():
    episodes = [slots_played(seed, limit=5) for seed in range(40)]
    assert all(played == list(range(played[0], played[0] + 5)) for played in episodes)
    assert {played[0] for played in episodes} == set(range(1, 8))
    assert slots_played(0) == list(range(1, 12))
    assert slots_played(0, channel_slots=(4, 9)) == [5, 6, 7, 8]
    looped = slots_played(0, channel_loop=True)
    assert looped == [(looped[0] + step) % 12 for step in range(30)]


@pytest.mark.parametrize("limit", [3, 11, 30])
def test_the_sweep_has_the_slot_before_the_first_step(limit):
    arguments = {"channel": np.sqrt(np.arange(1.0, 13))[:, None, None], "codebook": np.ones((1, 1, 2)), "n_sensed": 1}
    envs = gym.make_vec("RSMA-PBR-v0", 20, max_episode_steps=limit, **arguments)
    swept = envs.reset(seed=0)[1]["sweep_gains"][:, 0, 0, 0].round() - 1
    assert rsma_gym.problem(envs).horizon == min(limit, 11)
    assert swept.tolist() == [slots_played(seed, limit)[0] - 1 for seed in range(20)]


def test_a_file_plays_as_its_array_does(tmp_path):
    np.savez(tmp_path / "both.npz", H=RECORDING.transpose(1, 2, 0), P=problem(n_antennas=8).codebook)
    path = tmp_path / "both.npz"
    with pytest.raises(ValueError, match="channel_axes"):
        gym.make("RSMA-PBR-v0", channel=path, channel_key="H")
    filed = gym.make(
        "RSMA-PBR-v0",
        channel=str(path),
        channel_key="H",
        channel_axes="User, antenna, slot",
        codebook=path,
        codebook_key="P",
    )
    expected = gym.make("RSMA-PBR-v0", channel=RECORDING).reset(seed=2)[1]["sweep_gains"]
    np.testing.assert_array_equal(filed.reset(seed=2)[1]["sweep_gains"], expected)


def test_normalising_a_recording():
    uneven = RECORDING * 1e-6 * np.arange(1, 7)[:, None]
    by_user, overall = (
        (abs(rsma_gym.privileged(env).sample_channels(99)) ** 2).mean(axis=(0, 2))
        for env in (gym.make("RSMA-PBR-v0", channel=uneven, n_users=6, normalize=how) for how in ("user", "all"))
    )
    np.testing.assert_allclose(by_user, 1)
    raw = (abs(uneven) ** 2).mean(axis=(0, 2))
    np.testing.assert_allclose(overall, raw / raw.mean())
