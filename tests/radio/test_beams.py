"""The beams in closed form, against NumPy's linear algebra."""

import numpy as np
import pytest

from rsma_gym.radio.beams import common_beams, matched_beams, private_beams, rzf_beams, split_beams


def channels(*shape):
    return np.random.default_rng(0).standard_normal((*shape, 2)).view(complex)[..., 0]


def unit_rows(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


@pytest.mark.parametrize(("n_users", "n_antennas"), [(1, 1), (1, 4), (4, 1), (3, 5), (4, 4), (7, 3), (20, 33)])
def test_rzf_beams_are_the_columns_of_the_regularised_inverse(n_users, n_antennas):
    estimates, ridges = channels(2, 1, n_users, n_antennas), np.array([1e-3, 1.0, 50.0])
    adjoint = estimates.conj().swapaxes(-1, -2)
    columns = adjoint @ np.linalg.inv(estimates @ adjoint + ridges[:, None, None] * np.eye(n_users))
    np.testing.assert_allclose(rzf_beams(estimates, ridges), unit_rows(columns.swapaxes(-1, -2)), atol=1e-9)


@pytest.mark.parametrize("n_antennas", [2, 6])
def test_users_who_are_alike_or_silent_still_get_unit_beams(n_antennas):
    estimates = channels(1, 1, n_antennas).repeat(4, axis=1)
    estimates[0, 3] = 0
    beams = rzf_beams(estimates, np.array([1e-30]))[0]
    np.testing.assert_allclose(np.linalg.norm(beams, axis=1), 1)
    np.testing.assert_allclose(abs(beams[:3] @ estimates[0, 0]), np.linalg.norm(estimates[0, 0]), rtol=0.01)
    assert beams[3].tolist() == matched_beams(estimates)[0, 3].tolist() == np.eye(n_antennas)[0].tolist()


def test_split_beams_are_the_common_beam_and_the_private_ones():
    estimates, variances = channels(5, 3, 4), np.linspace(0, 1, 15).reshape(5, 3)
    beams = split_beams(estimates, variances, 10.0)
    np.testing.assert_allclose(beams[:, 0], common_beams(estimates, variances), atol=1e-12)
    np.testing.assert_allclose(beams[:, 1:], rzf_beams(estimates, 3 / 10 + variances.sum(axis=1)), atol=1e-12)
    np.testing.assert_allclose(beams[:, 1:], private_beams(estimates, variances, 10.0), atol=1e-12)
    np.testing.assert_allclose(beams[2, 1:], private_beams(estimates[2], variances[2], 10.0), atol=1e-12)
