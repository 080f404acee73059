import gymnasium as gym
import numpy as np
import pytest
from scipy import io

import rsma_gym
from rsma_gym.surface import angles
from surface import plain

RIS, PILOTS = "RSMA-RIS-v0", "RSMA-RIS-Pilots-v0"
HARDWARE = [{}, {"phase_bits": 1}, {"phase_bits": 3, "min_amplitude": 0.2}, {"min_amplitude": 0.0}]
STAR = {"surface": "star", "users_behind": 2}
NOISE_W = 10 ** (-85 / 10 - 3)
PLACES = [(10.0, 20.0, -20.0), (30.0, -5.0, -10.0)]


def started(env_id=RIS, lanes=None, seed=0, **arguments):
    env = gym.make(env_id, **arguments) if lanes is None else gym.make_vec(env_id, lanes, **arguments)
    obs, _ = env.reset(seed=seed)
    return env, rsma_gym.problem(env), rsma_gym.privileged(env), obs


def random_play(rng, problem):
    precoder = plain.gaussian(rng, problem.n_antennas, problem.n_users + 1)
    precoder *= np.sqrt(rng.uniform(0.2, 1) * problem.max_power) / np.linalg.norm(precoder)
    phases = rng.uniform(-7, 7, problem.n_elements)
    if problem.elements.transmits:
        phases = np.array([phases, rng.uniform(-7, 7, len(phases)), rng.random(len(phases))])
    return precoder, phases


def own_arrays(n_slots=5, n_users=3, n_elements=6, n_antennas=2):
    rng = np.random.default_rng(0)
    return {
        "direct": plain.gaussian(rng, n_slots, n_users, n_antennas),
        "to_surface": plain.gaussian(rng, n_slots, n_elements, n_antennas),
        "from_surface": plain.gaussian(rng, n_slots, n_users, n_elements),
    }


def own(channel, **arguments):
    return started(channel=channel, power_dbm=40, noise_dbm=30, csi_error=0, **arguments)


def test_the_series_equal_the_library_functions():
    for turn in np.linspace(-5, 5, 1001):
        assert angles.cosine_and_sine(turn) == pytest.approx((np.cos(np.pi * turn), np.sin(np.pi * turn)), abs=1e-14)
        found = angles.angle_of(3 * np.cos(np.pi * turn), 3 * np.sin(np.pi * turn))
        assert np.exp(1j * np.pi * found) == pytest.approx(np.exp(1j * np.pi * turn), abs=1e-6)


@pytest.mark.parametrize("hardware", HARDWARE)
@pytest.mark.parametrize("sides", [{}, STAR])
def test_the_reward_is_that_of_the_plain_model(hardware, sides):
    env, problem, truth, _ = started(**hardware, **sides)
    rng = np.random.default_rng(1)
    for _ in range(3):
        paths, (precoder, phases) = truth.paths()[0], random_play(rng, problem)
        expected = plain.sum_rate(plain.channels(paths, phases, [0, 0, 1, 1] if sides else None, **hardware), precoder)
        action = problem.action(precoder, phases)
        assert action in env.action_space
        _, reward, _, _, info = env.step(action)
        assert reward == pytest.approx(expected, rel=1e-4)
        assert problem.reward(paths, precoder, phases) == pytest.approx(expected, rel=1e-9)
        assert info["power"] == pytest.approx(np.sum(abs(precoder) ** 2), rel=1e-5)


@pytest.mark.parametrize(
    "terms",
    [
        {"objective": "max-min", "sic_error": 0.05, "blocklength": 200},
        {"objective": "energy-efficiency"},
        {"user_weights": [1, 2, 3], "min_rate": [2, 0, 1]},
        {"objective": lambda rates, power: np.sqrt(rates).sum(axis=-1) - power},
    ],
)
def test_objectives_and_receivers_are_those_of_beamforming(terms):
    env, problem, truth, _ = own(own_arrays(), **terms)
    precoder, phases = random_play(np.random.default_rng(2), problem)
    channel = plain.channels(truth.paths()[0], phases)[None]
    other = gym.make("RSMA-Beamforming-v0", channel=channel, power_dbm=40, noise_dbm=30, **terms)
    other.reset(seed=0)
    _, expected, *_, expected_info = other.step(rsma_gym.problem(other).action(precoder))
    _, reward, *_, info = env.step(problem.action(precoder, phases))
    assert reward == pytest.approx(expected, rel=1e-4)
    assert info["user_rates"] == pytest.approx(expected_info["user_rates"], rel=1e-4, abs=1e-6)


def test_no_action_breaks_the_power_limit_or_the_modulus():
    ones = {name: np.ones_like(array) for name, array in own_arrays(n_users=1, n_antennas=1).items()}
    env, *_ = own(ones | {"direct": 0 * ones["direct"]}, surface="star")
    action = np.r_[0, 0, 50, 0, np.full(12, 4.0), np.full(6, 9.0)]  # all in phase, and more than all reflected
    _, reward, *_, info = env.step(action)
    assert (info["power"], reward) == pytest.approx((10, np.log2(1 + 10 * 6**2)))


@pytest.mark.parametrize("arguments", [{"min_amplitude": 0.3}, STAR | {"objective": "proportional"}])
def test_tensors_get_the_slope_of_the_reward(arguments):
    torch = pytest.importorskip("torch")
    _, problem, truth, _ = started(n_elements=4, **arguments)
    precoder, phases = (
        torch.tensor(each, requires_grad=True) for each in random_play(np.random.default_rng(3), problem)
    )
    paths = torch.tensor(truth.paths()[0])
    assert problem.reward(paths, precoder, phases).item() == pytest.approx(
        problem.reward(paths.numpy(), precoder.detach().numpy(), phases.detach().numpy())
    )
    assert torch.autograd.gradcheck(lambda *played: problem.reward(paths, *played), (precoder, phases))


def test_paths_have_the_gains_and_the_lines_of_sight_of_their_places():
    arguments = {"user_positions": PLACES, "surface_shape": (2, 3), "direct_loss_db": 7, "rician_k": 1}
    _, _, truth, obs = started(lanes=2000, **arguments)
    paths, sight, places = truth.paths(), truth.lines_of_sight(), np.array(PLACES)
    station, distances = np.array([100, -100, 0]), np.linalg.norm(PLACES, axis=1)
    direct_db = 32.6 + 36.7 * np.log10(np.linalg.norm(places - station, axis=1)) + 7
    hops_db = 60 + 22 * np.log10(np.linalg.norm(station) * distances)
    gains = 10 ** (-np.column_stack([direct_db, hops_db]) / 10) / NOISE_W
    np.testing.assert_allclose(obs["mean_gains"][0], gains, rtol=1e-6)
    of_each = np.repeat(gains, [1, 6], axis=1)
    np.testing.assert_allclose((abs(paths) ** 2).mean(axis=(0, 3)), of_each, rtol=0.05)
    unsteady = np.repeat([1 / 2, 1 - (10 / 11) ** 2], [1, 6])
    np.testing.assert_allclose((abs(paths - sight) ** 2).mean(axis=(0, 3)), of_each * unsteady, rtol=0.05)

    # A plane wave's phase at an element is 2π/λ times its offset along the direction of travel.
    elements = np.array([(0, column, row) for row in range(2) for column in range(3)])
    antennas = np.array([(-column, 0, 0) for column in range(4)])
    to_station = station / np.linalg.norm(station)
    lengths = ((places / distances[:, None] + to_station) @ elements.T)[..., None] - antennas @ to_station
    np.testing.assert_allclose(sight[0, :, 1:] / sight[0, :, 1:2, :1], np.exp(1j * np.pi * lengths), atol=1e-5)
    assert abs(np.exp(1j * np.angle(sight[:, :, 1, 0])).mean(axis=0)).max() < 4 / np.sqrt(2000)


def test_users_stay_while_the_scattering_is_new():
    env, _, truth, _ = started(n_elements=400)
    places, sight, first = truth.places(), truth.lines_of_sight(), truth.paths()
    env.step(env.action_space.sample())
    np.testing.assert_array_equal(truth.places(), places)
    earlier, later = ((paths - sight)[0, 0, 1:, 0] for paths in (first, truth.paths()))
    assert abs(np.vdot(earlier, later)) < 4 / np.sqrt(400) * np.vdot(later, later).real
    assert ((places >= [5, -35, -20]) & (places <= [35, 35, -20])).all()


def test_the_direct_links_and_the_places_do_not_depend_on_the_surface():
    seen = []
    for arguments in ({}, {"n_elements": 0}, {"n_elements": 7, "power_dbm": 10, "phase_bits": 1}):
        env, _, truth, _ = started(**arguments)
        env.step(env.action_space.sample())
        seen.append(np.c_[truth.paths()[0, :, 0], truth.places()[0]])
    np.testing.assert_array_equal(seen[0], seen[1])
    np.testing.assert_array_equal(seen[0], seen[2])


def test_each_estimate_misses_its_share_of_its_own_gain():
    errors = np.array([0, 0.1, 0.5, 1])
    _, problem, truth, obs = started(lanes=1000, n_elements=3, csi_error=errors.tolist())
    missed = abs(truth.paths() - problem.paths(obs)) ** 2 / np.repeat(obs["mean_gains"], [1, 3], axis=2)[..., None]
    np.testing.assert_allclose(missed.mean(axis=(0, 3)), np.tile(errors[:, None], 4), rtol=0.07)


@pytest.mark.parametrize("arguments", [{}, HARDWARE[2] | STAR])
def test_soundings_measure_the_coming_slot_with_the_pilots_noise(arguments):
    _, problem, truth, obs = started(PILOTS, lanes=100, **arguments)
    hardware, behind = (HARDWARE[2], [0, 1, 1]) if arguments else ({}, None)
    exact = [
        [plain.channels(paths, each, behind, **hardware) for each in problem.sounding_phases] for paths in truth.paths()
    ]
    noise = problem.soundings(obs) - np.swapaxes(exact, 1, 2)
    assert (abs(noise) ** 2).mean() == pytest.approx(10 ** (-115 / 10) / 3 / NOISE_W, rel=0.04)
    assert set(obs) == ({"soundings", "behind"} if arguments else {"soundings"})
    np.testing.assert_array_equal(started(PILOTS, seed=5, **arguments)[1].sounding_phases, problem.sounding_phases)


def test_users_behind_are_mirrored_and_have_no_direct_link():
    (_, _, front, _), (_, _, truth, obs) = started(), started(**STAR)
    np.testing.assert_allclose(truth.places()[0], front.places()[0] * [[1, 1, 1], [1, 1, 1], [-1, 1, 1], [-1, 1, 1]])
    assert truth.paths()[0, :, 0].any(axis=1).tolist() == [True, True, False, False]
    assert obs["behind"].tolist() == [0, 0, 1, 1]
    assert started(surface="star", user_positions=[(-5, 0, 0), (5, 0, 0)])[3]["behind"].tolist() == [1, 0]


def test_an_ids_sizes_give_way_to_places_and_channels():
    assert started(PILOTS, user_positions=PLACES, array_shape=(2, 3))[3]["soundings"].shape == (2, 4, 6, 2)
    assert started(PILOTS, channel=own_arrays(n_users=4), noise_dbm=0)[3]["soundings"].shape == (4, 4, 2, 2)
    assert started(PILOTS, n_soundings=None, csi_error=0)[3]["paths"].shape == (3, 101, 8, 2)


def test_own_arrays_are_played_in_order_however_they_were_saved(tmp_path):
    arrays = own_arrays()
    named = dict(zip(["Hd", "G", "Hr"], arrays.values(), strict=True))
    np.savez(tmp_path / "a.npz", **named)
    io.savemat(tmp_path / "b.mat", {key: np.moveaxis(array, 0, 2) for key, array in named.items()})
    sources = [
        (arrays, {}),
        (tmp_path / "a.npz", {"channel_key": "Hd, G, Hr"}),
        (str(tmp_path / "b.mat"), {"channel_key": "Hd,G,Hr", "channel_axes": "user,element,antenna,slot"}),
    ]
    for channel, arguments in sources:
        env, problem, _, _ = own(channel, **arguments)
        rng = np.random.default_rng(0)
        for slot, (direct, to_surface, from_surface) in enumerate(zip(*arrays.values(), strict=True)):
            precoder, phases = random_play(rng, problem)
            expected = plain.sum_rate(direct + (from_surface * np.exp(1j * phases)) @ to_surface, precoder)
            _, reward, _, truncated, _ = env.step(problem.action(precoder, phases))
            assert (reward, truncated) == (pytest.approx(expected, rel=1e-4), slot == 4)


def test_a_part_of_own_arrays_can_be_played():
    arrays = own_arrays()
    arrays["to_surface"] = arrays["to_surface"][0]  # the same in every slot
    _, problem, truth, _ = own(arrays, channel_slots=(3, None), n_elements=2, n_users=2)
    assert problem.horizon == 2
    expected = arrays["from_surface"][3, :2, :2, None] * arrays["to_surface"][:2]
    np.testing.assert_allclose(truth.paths()[0], np.concatenate([arrays["direct"][3, :2, None], expected], axis=1))
    assert own(arrays, channel_loop=True)[1].horizon == 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_elements": -1}, "n_elements=-1"),
        ({"n_elements": 50, "surface_shape": (5, 5)}, "n_elements is 50 but surface_shape has 25"),
        ({"n_elements": 10**30}, "over the limit of 4 GiB"),
        ({"n_soundings": 10**8}, "over the limit of 4 GiB"),
        ({"n_users": 3, "user_positions": PLACES}, "n_users is 3 but user_positions has 2"),
        ({"phase_bits": 0}, "phase_bits=0"),
        ({"min_amplitude": 1.5}, "min_amplitude=1.5"),
        ({"surface": "stars"}, "did you mean 'star'"),
        ({"users_behind": 1}, "no effect unless surface='star'"),
        ({"surface": "star", "users_behind": 5}, "from 0 to 4"),
        ({"surface_facing_deg": 180}, "base station .* is behind the surface"),
        ({"surface_position": (20, 0, 0)}, "user_area reaches behind the surface"),
        ({"user_positions": [(-5, 0, 0)]}, r"user_positions\[0\] is behind the surface"),
        ({"surface_position": (0, np.nan, 0)}, r"surface_position\[1\]=nan"),
        ({"surface_path_loss": (300, 22)}, "by way of the surface loses"),
        ({"direct_loss_db": np.inf, "n_elements": 0}, "no user has any path"),
        ({"n_soundings": 4, "csi_error": 0.2}, "csi_error=0.2 has no effect"),
        ({"pilot_power_dbm": 0}, "no effect without n_soundings"),
        ({"power_dbm": None}, "power_dbm=None"),
        ({"channel_key": "Hd,G,Hr"}, "no effect without a channel"),
        ({"channel": "rayleigh"}, "channel is 'rayleigh'; give a file, or a dict"),
        ({"channel": {"direct": 1}}, "a dict with 'direct'; give"),
        ({"channel": "some.npz"}, "name the three arrays"),
        ({"channel": own_arrays(), "bs_facing_deg": 0}, "no effect on your own channel"),
        ({"channel": own_arrays(), "n_elements": 7}, "from 0 to 6"),
        ({"channel": own_arrays(), "n_antennas": 3}, "n_antennas is 3 but the channel has 2"),
        ({"channel": own_arrays(), "noise_dbm": -200}, "mean SNR of"),
        ({"channel": own_arrays() | {"to_surface": np.ones((5, 2, 6))}}, "disagree on the number of elements"),
        ({"channel": own_arrays() | {"direct": np.full((5, 3, 2), np.nan)}}, "holds nan"),
    ],
)
def test_bad_arguments_get_one_clear_line(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(RIS, **arguments)


def test_bad_phases_get_one_clear_line():
    _, problem, _, _ = started()
    precoder, phases = random_play(np.random.default_rng(0), problem)
    with pytest.raises(ValueError, match="give their angles"):
        problem.action(precoder, np.exp(1j * phases))
    with pytest.raises(ValueError, match=r"give \(100,\)"):
        problem.action(precoder, phases[1:])


@pytest.mark.parametrize("arguments", [STAR, {"n_elements": 0}, {"channel": own_arrays(), "noise_dbm": 30}])
def test_every_kind_of_scenario_can_be_drawn(arguments):
    env, *_ = started(render_mode="rgb_array", **arguments)
    before = env.render()
    env.step(env.action_space.sample())
    assert (env.render() != before).any()
