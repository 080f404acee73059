import numpy as np
import pytest

from rsma_gym.streaming import angle_between, tile_weights
from truth import raster_weights


def test_the_two_reference_tables():
    first, second = tile_weights(np.radians([[48, 36], [30, 80]]))
    expected = np.zeros((2, 4, 6))
    expected[0, :3, 2:] = [
        [0.0179, 0.1204, 0.0754, 0.0035],
        [0.0444, 0.3691, 0.2415, 0.0014],
        [1e-4, 0.0837, 0.0423, 0],
    ]
    expected[1, :2] = [
        [0.0429, 0.0659, 0.1628, 0.2664, 0.1628, 0.0659],
        [0.0022, 0.0185, 0.0567, 0.0809, 0.0567, 0.0185],
    ]
    np.testing.assert_allclose([first, second], expected, atol=5e-4)
    np.testing.assert_array_equal(np.array([first, second]) == 0, expected == 0)


@pytest.mark.parametrize(
    ("n_columns", "n_rows", "fov_deg", "step_deg"),
    [(6, 4, (110, 110), 0.25), (1, 1, (90, 90), 1), (2, 7, (170, 170), 0.25), (19, 12, (60, 100), 0.2),
     (1, 3, (100, 60), 0.25), (12, 6, (10, 10), 0.08), (5, 4, (170, 10), 0.1), (8, 3, (10, 170), 0.1)],
)  # fmt: skip
def test_weights_equal_a_fine_raster(n_columns, n_rows, fov_deg, step_deg):
    rng = np.random.default_rng(n_columns)
    on_edges = [[179.9, 2], [-180, -44], [3, 90], [100, -90], [-61, 88], [1, 90.1 - fov_deg[1] / 2]]
    poses = np.radians([*on_edges, *rng.uniform([-180, -90], [180, 90], (round(60 * step_deg), 2))])
    for pose, weights in zip(poses, tile_weights(poses, n_columns, n_rows, fov_deg), strict=True):
        exact = raster_weights(*pose, n_columns, n_rows, fov_deg, step_deg)
        np.testing.assert_allclose(weights, exact, atol=0.005, err_msg=str(np.degrees(pose)))
        assert weights.sum() == pytest.approx(1) and weights.min() >= 0


def test_the_same_tiles_are_out_of_view():
    poses = np.random.default_rng(0).uniform([-np.pi, -1], [np.pi, 1], (100, 2))
    exact = np.array([raster_weights(*pose, 6, 4, (110, 110), 0.3) for pose in poses])
    assert ((tile_weights(poses) == 0) != (exact < 1e-9)).mean() < 0.005


def test_angles_equal_the_dot_product():
    first, second = np.random.default_rng(0).uniform([-4, -1.5], [4, 1.5], (2, 50, 2))
    cosine = np.sin(first[:, 1]) * np.sin(second[:, 1])
    cosine += np.cos(first[:, 1]) * np.cos(second[:, 1]) * np.cos(first[:, 0] - second[:, 0])
    np.testing.assert_allclose(angle_between(first, second), np.arccos(cosine))


@pytest.mark.parametrize("poses", [[48, 36], [np.nan, 0], [1e17, 0], [0, 0, 0]])
def test_degrees_and_other_bad_poses_are_refused(poses):
    with pytest.raises(ValueError, match="radians"):
        tile_weights(poses)
