"""The clock and the tables that every speed script shares. Import it first: it holds NumPy to one thread.

A builder is a callable that returns `(work, steps)`: something to call, and the steps that one call does. If `work`
returns a float, it has timed itself with `clock`, in seconds, to leave some part out.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import time
import tracemalloc

import gymnasium as gym

clock = time.perf_counter


def once(work, steps):
    """Microseconds per step, by the wall clock. A virtual machine's CPU clock can miss most of a short call."""
    began = clock()
    own = work()
    return 1e6 * (own if isinstance(own, float) else clock() - began) / steps


def best_time(build, seconds=0.3):
    """The best microseconds per step, over calls that take about `seconds` after a first one that compiles."""
    work, steps = build()
    work()
    deadline, times = clock() + seconds, []
    while not times or clock() < deadline:
        times.append(once(work, steps))
    return min(times)


def peak_memory(build):
    """The most MB allocated at once to build the work and do it once."""
    tracemalloc.start()
    build()[0]()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return peak


def side_by_side(*builders, rounds=9):
    """Each one's microseconds per step. They take turns, so that a busy spell hits all; each keeps its best round."""
    built = [build() for build in builders]
    return [min(times) for times in zip(*([once(*each) for each in built] for _ in range(rounds)), strict=True)]


def cartpole(steps=2000):
    """Builds the unit of time where no peer installs: a step of `CartPole-v1` from `gym.make`, resets included."""
    env = gym.make("CartPole-v1")
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(steps)]

    def work():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return work, steps


def in_cartpoles(build):
    """The time of one step of the work, in steps of CartPole, as a table's cell."""
    build()[0]()
    unit, spent = side_by_side(cartpole, build, rounds=3)
    return f"{spent / unit:,.{2 if spent < 10 * unit else 0}f}"


def table(*headings):
    """Start a Markdown table."""
    print()
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
