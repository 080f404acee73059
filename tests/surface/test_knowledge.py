import gymnasium as gym
import numpy as np
import pytest

import rsma_gym
from rsma_gym.surface.knowledge.base import Told
from rsma_gym.surface.knowledge.directions import Directions
from rsma_gym.surface.knowledge.tracking import build_tracker
from rsma_gym.surface.paths import to_paths
from surface import plain

RIS, PILOTS, LANES = "RSMA-RIS-v0", "RSMA-RIS-Pilots-v0", 150
SMALL = {"n_elements": 16, "n_antennas": 3}
LOUD = SMALL | {"pilot_power_dbm": 25}


def errors(env_id, n_slots=1, estimator=None, memory=True, is_told=False, sounded=False, **arguments):
    """The mean squared error of the channels under one setting, as measured and as the tracker expects it."""
    envs = gym.make_vec(env_id, LANES, **arguments)
    problem, truth, lanes = rsma_gym.problem(envs), rsma_gym.privileged(envs), np.arange(LANES)
    tracker, (obs, _) = build_tracker(problem, LANES, estimator, memory), envs.reset(seed=0)
    tracker.start(lanes, obs)
    for _ in range(n_slots - 1):
        obs, *_ = envs.step(np.zeros(envs.action_space.shape))
        tracker.update(lanes, obs)
    known = tracker.knowledge(obs, Told(truth.lines_of_sight(), truth.mean_gains()) if is_told else None)
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (LANES, problem.n_users, 1, problem.n_elements))
    thetas = np.insert(np.exp(1j * (0 * phases + problem.sounding_phases[0] if sounded else phases)), 0, 1, axis=-1)
    variances, modes = known.error(thetas)
    expected = variances.mean() + (0 if modes is None else (abs(modes) ** 2).mean())
    return (abs(thetas @ (truth.paths() - to_paths(known.planes))) ** 2).mean(), expected


def steady_arrays():
    rng = np.random.default_rng(0)
    shapes = {"direct": (3, 3), "to_surface": (16, 3), "from_surface": (3, 16)}
    return {name: plain.gaussian(rng, *shape) + plain.gaussian(rng, 500, *shape) / 2 for name, shape in shapes.items()}


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        (RIS, SMALL | {"direct_loss_db": np.inf}),
        (RIS, SMALL | {"direct_loss_db": np.inf, "n_slots": 20, "csi_error": 0.5}),
        (RIS, SMALL | {"rician_k": 3, "is_told": True}),
        (PILOTS, LOUD | {"is_told": True}),
        (PILOTS, LOUD | {"estimator": "lmmse", "n_slots": 5}),
        (PILOTS, LOUD | {"estimator": "located"}),
        (PILOTS, LOUD | {"estimator": "located", "n_slots": 10, "sounded": True}),
        (PILOTS, {"channel": steady_arrays(), "noise_dbm": 30, "pilot_noise_dbm": 15, "n_slots": 5}),
    ],
)
def test_a_tracker_knows_the_size_of_its_own_error(env_id, arguments):
    measured, expected = errors(env_id, **arguments)
    assert measured == pytest.approx(expected, rel=0.25)


def test_one_estimate_alone_is_taken_as_it_is():
    env = gym.make_vec(RIS, 1, **SMALL)
    problem, (obs, _) = rsma_gym.problem(env), env.reset(seed=0)
    tracker = build_tracker(problem, 1)
    tracker.start(np.arange(1), obs)
    np.testing.assert_allclose(to_paths(tracker.knowledge(obs).planes), problem.paths(obs))


def test_more_knowledge_gives_less_error():
    ranked = [
        {"estimator": "lmmse", "n_slots": 20},
        {"estimator": "located", "n_slots": 20},
        {"is_told": True},
    ]
    measured = [errors(PILOTS, **LOUD, **each)[0] for each in ranked]
    assert measured == sorted(measured, reverse=True)
    assert errors(PILOTS, 20, memory=False, **LOUD)[0] > measured[1]
    assert errors(PILOTS, 20, "nearest", **LOUD)[0] < measured[0]
    assert errors(PILOTS, 1, "lmmse", sounded=True, **LOUD)[0] < errors(PILOTS, 1, "lmmse", **LOUD)[0]


def test_sums_over_the_grid_equal_sums_over_its_places():
    rng, shape = np.random.default_rng(0), (2, 3)
    sines = np.array([[-0.5, 0, 0, 0.5], [-0.5, 0, 0.5, 0]])  # all at the centres of cells, and in their order
    amplitudes, chances = np.array([1.0, 2, 3, 4]), np.array([[0.1, 0.2, 0.3, 0.4]])
    rows, columns = np.divmod(np.arange(6), 3)
    lines = amplitudes[:, None] * np.exp(1j * np.pi * (np.outer(sines[0], rows) + np.outer(sines[1], columns)))
    directions, thetas = Directions(shape, sines, amplitudes), plain.gaussian(rng, 5, 6)
    np.testing.assert_allclose(directions.responses(thetas), thetas @ lines.T)
    np.testing.assert_allclose(directions.mix(chances), chances @ lines)
    power = directions.mean_power(directions.spectrum(chances), thetas[None])
    np.testing.assert_allclose(power, chances @ abs(lines @ thetas.T) ** 2)
