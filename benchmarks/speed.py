"""Times every env, agent and interface, on one thread, and prints the tables of docs/speed.md.

python benchmarks/speed.py [targets] [envs] [agents] [scaling] [commands]
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import peers
import rsma_agents
import rsma_gym
import workloads

PBR, TILES = "RSMA-PBR-v0", "VR-Tiles-v0"
SIZES = {
    "precoding": {
        "small": {"n_antennas": 8, "n_users": 2, "n_precoders": 50},
        "default": {},
        "large": {"n_antennas": 200, "n_users": 10, "n_precoders": 3000},
    },
    "streaming": {
        "small": {"n_columns": 4, "n_rows": 2, "max_window": 2},
        "default": {},
        "large": {"n_columns": 20, "n_rows": 12, "tile_rate_mbps": 15},
    },
}

# Run in fresh processes, which inherit neither this one's memory nor its plans and workers.
EVALUATE = """
import sys, time
from rsma_agents import evaluate
start = time.perf_counter()
evaluate("RSMA-PBR-v0", ["pbr", "oracle"], 64, vary_scenario=True, n_jobs=int(sys.argv[1]))
print(time.perf_counter() - start)
"""
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def once(work, steps):
    """Microseconds per step."""
    start = time.perf_counter()
    own = work()
    return 1e6 * (own if isinstance(own, float) else time.perf_counter() - start) / steps


def measure(build):
    """The best microseconds per step in about half a second, and the peak MB allocated to build and run it."""
    work, steps = build()
    work()
    deadline, times = time.perf_counter() + 0.5, []
    while not times or time.perf_counter() < deadline:
        times.append(once(work, steps))
    tracemalloc.start()
    build()[0]()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return min(times), peak


def cell(build):
    try:
        return "{:,.1f} ({:,.0f})".format(*measure(build))
    except ImportError:
        return "not installed"


def table(*headings):
    print()
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def side_by_side(ours, theirs, rounds=9):
    """The two take turns, so that a busy spell hits both; each keeps its best round."""
    pair = ours(), theirs()
    return [min(times) for times in zip(*([once(*each) for each in pair] for _ in range(rounds)), strict=True)]


def targets():
    table("Work", "µs", "Against", "µs", "Ratio", "Target")
    agent = workloads.agent
    for work, ours, peer, theirs, target in (
        (f"`{PBR}`, `gym.make`", partial(workloads.single, PBR), "plain NumPy", peers.numpy_env, 4),
        ("the same, 256 lanes", partial(workloads.vector, PBR), "Sionna and torch", peers.sionna, 2),
        ("`pbr`, one env", partial(agent, "pbr", PBR), "SMPyBandits UCB", peers.smpybandits, 5),
        ("the same, 256 lanes", partial(agent, "pbr", PBR, 256), "SMPyBandits UCB", peers.smpybandits, 25),
        (f"`{TILES}`, `gym.make`", partial(workloads.single, TILES), "`CartPole-v1`", peers.cartpole, 1 / 3),
        ("`cmab`, one env", partial(agent, "cmab", TILES), "`CartPole-v1`", peers.cartpole, 1 / 30),
    ):
        try:
            mine, other = side_by_side(ours, theirs)
        except ImportError:
            row(work, "", peer, "not installed", "", "")
            continue
        if target > 1:
            row(work, f"{mine:.2f}", peer, f"{other:.2f}", f"{other / mine:.1f}× as fast", f"at least {target}×")
        else:
            row(
                work, f"{mine:.2f}", peer, f"{other:.2f}", f"{mine / other:.1f}× its time", f"at most {1 / target:.0f}×"
            )
    two, one = (float(subprocess.check_output([sys.executable, "-c", EVALUATE, n_jobs])) for n_jobs in "21")
    row(
        "`evaluate`, 64 scenarios, two cores",
        f"{two:.1f} s",
        "one core",
        f"{one:.1f} s",
        f"{one / two:.2f}× as fast",
        "at least 1.7×",
    )


def envs():
    table("Env: µs per step and lane (peak MB)", "Interface", *SIZES["precoding"])
    interfaces = {"`gym.make`": workloads.single, "`make_vec`, 256": workloads.vector, "SB3, 16": workloads.sb3}
    families = {env_id: each for each in rsma_gym.FAMILIES.values() for env_id in (*each.ids, *each.parallel_ids)}
    for env_id, family in families.items():
        for name, build in (interfaces if env_id in family.ids else {"PettingZoo, 3": workloads.parallel}).items():
            row(f"`{env_id}`", name, *(cell(partial(build, env_id, **size)) for size in SIZES[family.name].values()))


def agents():
    table("Agent: µs per step and lane (peak MB)", *SIZES["precoding"], "default, 8 lanes")
    for kind, env_id in (("precoding", PBR), ("streaming", TILES)):
        for name in rsma_agents.AGENTS[kind]:
            sizes = [*SIZES[kind].values(), {"lanes": 8}]
            row(f"`{name}`, {kind}", *(cell(partial(workloads.agent, name, env_id, **size)) for size in sizes))


def scaling():
    table("Ten times the", "Work per step", "Env: time per step", "memory", "Paper's agent: time per step", "memory")
    for what, work, env_id, name, kwargs in (
        ("precoders J", "10× at reset", PBR, "pbr", {"n_precoders": 10_000}),
        ("antennas L", "10×", PBR, "pbr", {"n_antennas": 640}),
        ("users K", "82×", PBR, "pbr", {"n_users": 40}),
        ("slots", "1×", PBR, "pbr", {"max_episode_steps": 5000}),
        ("lanes", "1×", PBR, "pbr", {"lanes": 640}),
        ("tiles", "10×", TILES, "cmab", SIZES["streaming"]["large"]),
        ("frames", "1×", TILES, "cmab", {"n_frames": 1000}),
        ("lanes", "1×", TILES, "cmab", {"lanes": 640}),
    ):
        ratios = []
        for build in (partial(workloads.vector, env_id, lanes=64), partial(workloads.agent, name, env_id, lanes=64)):
            ratios += [
                f"{new / old:.1f}×" for new, old in zip(measure(partial(build, **kwargs)), measure(build), strict=True)
            ]
        row(f"{what}, `{env_id}`", work, *ratios)


def commands():
    """Whole commands on all cores, as users run them. Memory is that of the largest process."""
    table("Command", "Seconds", "Peak MB")
    program = Path(sys.executable).with_name("rsma-gym")
    with tempfile.TemporaryDirectory() as folder:
        empty_cache = {"NUMBA_CACHE_DIR": folder}
        lines = [("list", {}), ("compare", empty_cache), *((f"compare {env_id}", {}) for env_id in rsma_gym.ENV_IDS)]
        for line, environment in [*lines, (f"render {PBR} --out a.gif", {}), (f"render {TILES} --out b.gif", {})]:
            start = time.perf_counter()
            command = [sys.executable, "-c", PEAK_MEMORY, program, *line.split()]
            peak = subprocess.check_output(command, cwd=folder, env=os.environ | environment)
            label = f"`rsma-gym {line}`" + ", compiling first" * bool(environment)
            row(label, f"{time.perf_counter() - start:.1f}", f"{int(peak) / 1024:.0f}")


if __name__ == "__main__":
    sections = {section.__name__: section for section in (targets, envs, agents, scaling, commands)}
    if set(sys.argv[1:]) - set(sections):
        sys.exit(__doc__)
    for name in sys.argv[1:] or sections:
        sections[name]()
