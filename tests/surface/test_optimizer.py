import doctest
from itertools import product

import numpy as np
import pytest
from scipy import optimize

from rsma_agents import optimize_precoder
from rsma_gym.surface import cascade, optimize_surface
from rsma_gym.surface.optimizer import public
from surface import plain


def drawn(seed, *shape):
    return plain.gaussian(np.random.default_rng(seed), *shape)


def test_the_documented_example():
    assert doctest.testmod(public) == (0, 2)


@pytest.mark.parametrize("method", ["joint", "alternating"])
def test_one_antenna_and_one_user_get_all_paths_in_phase(method):
    paths = drawn(0, 5, 1, 21, 1)
    found = optimize_surface(paths, 3, method=method)
    assert found.value == pytest.approx(np.log2(1 + 10**0.3 * abs(paths).sum(axis=(1, 2, 3)) ** 2))


@pytest.mark.parametrize("hardware", [{"phase_bits": 1}, {"phase_bits": 1, "min_amplitude": 0.2}])
def test_one_bit_comes_near_brute_force(hardware):
    paths, settings = drawn(1, 20, 2, 7, 2), np.pi * np.array(list(product([0, 1], repeat=6)))
    channels = [[plain.channels(each, phases, **hardware) for phases in settings] for each in paths]
    values = optimize_precoder(channels, 0).value
    found = optimize_surface(paths, 0, **hardware)
    assert np.isin(abs(found.phases), [0, np.pi]).all()
    assert (found.value <= values.max(axis=1) + 1e-3).all()
    # On average it is at least as good as the second best of all 64 settings.
    assert found.value.mean() >= np.sort(values)[:, -2].mean()


@pytest.mark.parametrize("hardware", [{}, {"min_amplitude": 0.2}])
@pytest.mark.parametrize("behind", [None, [False, True]])
def test_scipy_cannot_improve_on_the_result(hardware, behind):
    paths = drawn(2, 2, 5, 2)
    found = optimize_surface(paths, 5, behind=behind, **hardware)

    def loss(x):
        precoder, phases = x[:12].view(complex).reshape(2, 3), x[12:].reshape(found.phases.shape)
        return -plain.sum_rate(
            plain.channels(paths, phases, behind, **hardware), 10**0.25 * precoder / np.linalg.norm(precoder)
        )

    start = np.r_[found.precoder.ravel().view(float), found.phases.ravel()]
    bounds = [(None, None)] * len(start)
    if behind:
        bounds[-4:] = [(0, 1)] * 4
    assert -loss(start) == pytest.approx(found.value, rel=1e-9)
    assert -optimize.minimize(loss, start, bounds=bounds).fun < found.value + 1e-3


@pytest.mark.parametrize("hardware", [{}, {"phase_bits": 2}])
def test_a_function_is_climbed_like_the_named_objective(hardware):
    paths = drawn(3, 2, 6, 2)
    named = optimize_surface(paths, 10, objective="proportional", **hardware)
    own = optimize_surface(paths, 10, objective=lambda rates, power: np.log1p(rates).sum(axis=-1), **hardware)
    assert own.value == pytest.approx(named.value, rel=1e-3)


def test_the_value_under_errors_is_the_mean_over_independent_draws():
    paths, rng = drawn(4, 2, 9, 3), np.random.default_rng(5)
    found = optimize_surface(paths, 20, error_variance=0.05)
    samples = paths + np.sqrt(0.05) * plain.gaussian(rng, 3000, *paths.shape)

    def mean_rate(plan):
        return np.mean([plain.sum_rate(plain.channels(each, plan.phases), plan.precoder) for each in samples])

    assert found.value == pytest.approx(mean_rate(found), rel=0.02)
    assert found.user_rates.sum() == pytest.approx(found.value)
    assert mean_rate(found) > mean_rate(optimize_surface(paths, 20))


def test_a_batch_is_solved_as_its_problems_are_alone():
    paths = drawn(6, 2, 2, 3, 9, 2)
    batch, alone = (
        optimize_surface(each, 15, error_variance=0.01, rate_splitting=False) for each in (paths, paths[1, 0])
    )
    np.testing.assert_array_equal(batch.phases[1, 0], alone.phases)
    assert not batch.precoder[..., 0].any()


def test_cascade_adds_up_to_the_usual_product():
    direct, to_surface, from_surface, phases = drawn(0, 3, 2), drawn(1, 5, 2), drawn(2, 3, 5), np.arange(5.0)
    expected = direct + from_surface @ np.diag(np.exp(1j * phases)) @ to_surface
    np.testing.assert_allclose(plain.channels(cascade(direct, to_surface, from_surface), phases), expected)
    with pytest.raises(ValueError, match="do not fit"):
        cascade(direct, to_surface.T, from_surface)


@pytest.mark.parametrize(
    ("paths", "arguments", "message"),
    [
        (np.ones((2, 2)), {}, r"give \(..., users, 1 \+ elements, antennas\)"),
        (np.full((1, 2, 2), np.nan), {}, "holds nan"),
        (np.ones((2, 3, 2)), {"error_variance": [1, 1]}, "does not fit"),
        (np.ones((2, 3, 2)), {"error_variance": -1}, "at least 0"),
        (np.ones((2, 3, 2)), {"behind": [True]}, "one for each user"),
        (np.ones((2, 3, 2)), {"error_variance": 1, "n_samples": 10**9}, "over the limit"),
    ],
)
def test_bad_input_gets_one_clear_line(paths, arguments, message):
    with pytest.raises(ValueError, match=message):
        optimize_surface(paths, 10, **arguments)
