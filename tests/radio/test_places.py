"""Arrays, areas, losses and drops, with no environment."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import KDTree

from rsma_gym.core import InputError
from rsma_gym.radio.places.areas import Box, Disc, Sector
from rsma_gym.radio.places.arrays import UprightArray
from rsma_gym.radio.places.budget import LossLaw, checked_budget
from rsma_gym.radio.places.placement import Drops, build_placement
from rsma_gym.radio.places.settings import PlaceSettings

BOX, DISC, SECTOR = Box((5, 35), (-35, 35), -20), Disc((200, 30, 1), 10), Sector((10, -5, 0), 90)


def drops_of(seeds, n_users=3, **arguments):
    drops = Drops(build_placement(PlaceSettings(**arguments), (1, 4)), len(seeds), n_users)
    drops.draw(np.arange(len(seeds)), seeds)
    return drops


def test_steering_is_the_phase_of_each_antennas_distance_to_a_far_place():
    array, place, wavelength = UprightArray((100, -100, 3), 120, (2, 3)), np.array([20, 15, -20]), 1e-4
    left = np.array([np.cos(np.radians(210)), np.sin(np.radians(210)), 0])
    steps = [row * np.array([0, 0, 1]) + column * left for row in range(2) for column in range(3)]
    distances = np.linalg.norm(array.position + wavelength / 2 * np.array(steps) - place, axis=1)
    assert array.steering(place) == pytest.approx(np.exp(2j * np.pi * (distances[0] - distances) / wavelength), 1e-4)
    assert array.distances(place) == pytest.approx(distances[0])


def test_a_distance_counts_as_at_least_a_metre():
    assert LossLaw(30, 22).loss_db([0, 0.5, 1, 100]) == pytest.approx([30, 30, 30, 74])
    assert LossLaw(30, 20).gains(10) == pytest.approx(1e-5)


@pytest.mark.parametrize("area", [BOX, DISC], ids=["box", "disc"])
def test_users_are_uniform_in_an_area(area):
    rng = np.random.default_rng(0)
    anywhere = rng.uniform((0, -50, 0), (220, 50, 0), (400_000, 3))
    inside, drawn = anywhere[area.contains(anywhere)], area.draw(rng, 5000)
    assert len(inside) / len(anywhere) * 22_000 == pytest.approx(2100 if area is BOX else 100 * np.pi, rel=0.05)
    for direction in [(1, 0, 0), (0, 1, 0), (1, -1, 0)]:
        assert stats.ks_2samp(inside @ direction, drawn @ direction).pvalue > 0.001


@pytest.mark.parametrize("area", [BOX, DISC, SECTOR], ids=["box", "disc", "sector"])
def test_a_grid_covers_the_users_evenly(area):
    grid, drawn = area.grid(300), area.draw(np.random.default_rng(0), 60_000)
    assert area.contains(grid).all() and area.contains(drawn).all()
    counts = np.bincount(KDTree(grid).query(drawn)[1], minlength=300)
    assert counts.std() < 0.25 * counts.mean()  # random places would give over 0.5


def test_the_sector_lies_in_front_of_its_mast():
    places = [(10, 75, 0), (10, 30, 0), (10, 120, 0), (90, 5, 0), (10, -85, 0)]
    assert SECTOR.contains(places).tolist() == [True, False, False, False, False]


def test_a_seed_keeps_its_users_whatever_else_changes():
    places = drops_of([4, 5]).places
    assert np.array_equal(drops_of([5], n_users=6, shadowing_db=8, power_dbm=3).places[0, :3], places[1])
    assert not np.isclose(places[0, :, :2], places[1, :, :2]).any()


def test_shadowing_is_gaussian_in_db():
    drops = drops_of(range(1000), 2, shadowing_db=8, user_positions=[(100, 0, 25), (0, 10, 25)])
    further_db = -10 * np.log10(drops.gains(np.arange(1000))) - [32.6 + 2 * 36.7, 32.6 + 36.7]
    assert stats.kstest(further_db.ravel(), "norm", (0, 8)).pvalue > 0.001


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bs_position": (0, np.nan, 0)}, r"bs_position\[1\]=nan"),
        ({"bs_position": (0, 0)}, "give 3 values"),
        ({"bs_facing_deg": "north"}, "bs_facing_deg='north'"),
        ({"path_loss": 3.5}, "give 2 values"),
        ({"path_loss": (-30, 22)}, r"path_loss\[0\]=-30"),
        ({"shadowing_db": -1}, "shadowing_db=-1"),
        ({"user_area": {"x": (5, 5), "y": (0, 1), "z": 0}}, "leaves the area empty"),
        ({"user_area": {"x": (0, 5), "y": (0, np.inf), "z": 0}}, r"user_area\['y'\]\[1\]=inf"),
        ({"user_area": {"centre": (0, 0, 0), "radius": 0}}, "above 0"),
        ({"user_area": {"center": (0, 0, 0), "radius": 1}}, "or a disc, as {'centre'"),
        ({"user_positions": []}, "for each user"),
        ({"user_positions": (1, 2, 3)}, "for each user"),
        ({"user_positions": [(1, 2, 3), (1, 2)]}, r"user_positions\[1\]"),
        ({"user_positions": [(1, 2, 3)], "user_area": {"centre": (0, 0, 0), "radius": 1}}, "no effect beside"),
        ({"noise_dbm": 85}, "mean SNR of -164 dB"),
        ({"noise_dbm": -240}, "mean SNR of 161 dB"),
        ({"user_positions": [(1e7, 0, 0)]}, "which are in metres"),
        ({"power_dbm": 1000}, "power_dbm=1000"),
    ],
)
def test_bad_places_get_one_clear_line(arguments, message):
    settings = PlaceSettings(**{"power_dbm": 30} | arguments)
    with pytest.raises(InputError, match=message):
        build_placement(settings, (1, 4)).require_usable(checked_budget(settings))
