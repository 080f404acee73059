"""The process's own generators are seeded within a block, and are the caller's again after it."""

# ruff: noqa: NPY002

import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rsma_agents.core.generators import generator_states, seeded_generators


@pytest.fixture(params=["random", "numpy", "torch"])
def library(request):
    """A function that seeds one library's generator, and one that draws from it."""
    if request.param == "torch":
        torch = pytest.importorskip("torch")
        return torch.manual_seed, lambda: torch.rand(1).item()
    return (random.seed, random.random) if request.param == "random" else (np.random.seed, np.random.random)


def test_draws_follow_the_seed(library):
    _, draw = library
    drawn = []
    for seed in (0, 2**63, 0):
        with seeded_generators(seed):
            drawn.append(draw())
    assert drawn[0] == drawn[2] != drawn[1]


def test_the_caller_goes_on_where_it_was_even_after_an_error(library):
    set_seed, draw = library
    set_seed(5)
    expected = [draw(), draw()]
    set_seed(5)
    first = draw()
    with pytest.raises(KeyError), seeded_generators(0):
        set_seed(6)
        raise KeyError
    assert [first, draw()] == expected


def test_the_states_show_a_draw(library):
    _, draw = library
    before = generator_states()
    assert generator_states() == before
    draw()
    assert generator_states() != before


def test_threads_do_not_take_each_others_numbers():
    def two_draws(seed):
        with seeded_generators(seed):
            first = np.random.random()
            time.sleep(0.01)
            return first, np.random.random()

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(two_draws, range(3))) == [two_draws(seed) for seed in range(3)]
