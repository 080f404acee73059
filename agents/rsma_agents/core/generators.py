"""Seeding the random generators that code draws from without owning them: Python's, NumPy's, torch's and a space's."""

import pickle
import random
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import gymnasium as gym
import numpy as np

_STREAM = 0x676C6F62
"""Keeps these generators' numbers apart from those of any generator that is given the plain seed."""
_IN_USE = threading.RLock()


@contextmanager
def seeded_generators(seed: int, spaces: Sequence[gym.Space[Any]] = ()) -> Iterator[None]:
    """Seed `random`, `np.random` and torch for the length of the block, and then give the caller its own states back.

    torch is seeded only if it has been imported by now. All threads share these generators, so a second thread waits
    here until the first has left its block. Each of `spaces` is seeded too, and stays so.
    """
    seeds = np.random.SeedSequence(seed, spawn_key=[_STREAM]).generate_state(3 + len(spaces))
    for_python, for_numpy, for_torch, *for_spaces = seeds.tolist()
    with _IN_USE, ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        random.seed(for_python)
        np.random.seed(for_numpy)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            gpus_in_use = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
            restore.enter_context(torch.random.fork_rng(devices=gpus_in_use))
            torch.manual_seed(for_torch)
        for space, for_space in zip(spaces, for_spaces, strict=True):
            space.seed(for_space)
        yield


def generator_states(spaces: Sequence[gym.Space[Any]] = ()) -> bytes:
    """The states of those generators, which differ once a number has been drawn from any of them."""
    states = [random.getstate(), np.random.get_state(legacy=False), spaces]  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        states.append(torch.get_rng_state().numpy())
    return pickle.dumps(states)
