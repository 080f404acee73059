"""Seeding the random generators that a whole process shares: Python's, NumPy's and torch's."""

import pickle
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

_STREAM = 0x676C6F62
"""Keeps these generators' numbers apart from those of any generator that is given the plain seed."""
_IN_USE = threading.RLock()


@contextmanager
def seeded_generators(seed: int) -> Iterator[None]:
    """Seed `random`, `np.random` and torch for the length of the block, and then give the caller its own states back.

    torch is seeded only if it has been imported by now. All threads share these generators, so a second thread waits
    here until the first has left its block.
    """
    for_python, for_numpy, for_torch = np.random.SeedSequence(seed, spawn_key=[_STREAM]).generate_state(3).tolist()
    with _IN_USE, ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        random.seed(for_python)
        np.random.seed(for_numpy)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            gpus_in_use = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
            restore.enter_context(torch.random.fork_rng(devices=gpus_in_use))
            torch.manual_seed(for_torch)
        yield


def generator_states() -> bytes:
    """The states of those generators, which differ once a number has been drawn from any of them."""
    states = [random.getstate(), np.random.get_state(legacy=False)]  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        states.append(torch.get_rng_state().numpy())
    return pickle.dumps(states)
