"""Times every env, agent and interface, on one thread, and prints the tables of docs/speed.md.

python benchmarks/speed.py [overview] [targets] [envs] [agents] [scaling] [commands]
"""

import timing

# isort: split
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import peers
import rsma_agents
import rsma_gym
import workloads
from timing import row, table
from workloads import SIZES

PBR, BEAMS, TILES, LADDER = "RSMA-PBR-v0", "RSMA-Beamforming-v0", "VR-Tiles-v0", "VR-Ladder-v0"
XR = "RSMA-XR-v0"
RIS = "RSMA-RIS-v0"
OVERVIEW_AGENTS = {
    "precoding": ("pbr", "covariance"),
    "beamforming": ("rzf", "rs-rzf", "rs-wmmse", "direct"),
    "surface": ("random-phases", "aligned", "ao", "direct"),
    "scheduling": ("index", "triage"),
    "streaming": ("cmab", "calibrated"),
    "ladder": ("bola360", "mpc", "blend"),
}
OVERVIEW_STEPS = {"beamforming": 20, "surface": 3}  # whose agents are slow
LEFT_OUT_OF_OVERVIEW = ("RSMA-Clustered-v0", "RSMA-Overloaded-v0", "VR-Blockage-v0", "VR-Delayed-v0")
SIZE_NAMES = ("small", "default", "large")

# Run in fresh processes, which inherit neither this one's memory nor its plans and workers.
EVALUATE = """
import sys, time
from rsma_agents import evaluate
start = time.perf_counter()
evaluate("RSMA-PBR-v0", ["pbr", "oracle"], 256, vary_scenario=True, n_jobs=int(sys.argv[1]))
print(time.perf_counter() - start)
"""
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(build):
    """The best microseconds per step, and the peak MB allocated to build and run it."""
    return timing.best_time(build, seconds=0.15), timing.peak_memory(build)


def cell(build):
    try:
        return "{:,.1f} ({:,.0f})".format(*measure(build))
    except ImportError:
        return "not installed"
    except rsma_agents.NotApplicableError:
        return "does not apply"


def by_size(family, build):
    return [cell(partial(build, **size)) for size in SIZES[family.name]]


def micros(build):
    """The best microseconds per step, as a table's cell."""
    spent = timing.best_time(build, seconds=0.1)
    return f"{spent:,.{1 if spent < 10 else 0}f}"


def overview():
    """The manual's two short tables."""
    table("Id", "`gym.make`", "Its twin", "SB3, 16 lanes", "256 lanes", "Large, 16 lanes")
    for family in rsma_gym.FAMILIES.values():
        for twin, env_id in family.rl_ids.items():
            if env_id not in LEFT_OUT_OF_OVERVIEW:
                builders = [partial(workloads.single, each) for each in (env_id, twin)]
                builders += [partial(each, env_id) for each in (workloads.sb3, workloads.vector)]
                builders.append(partial(workloads.vector, env_id, 16, **SIZES[family.name][-1]))
                row(f"`{env_id}`", *map(micros, builders))
    table("Id", "Agent", "Default size", "Default, 8 lanes", "Large")
    for kind, names in OVERVIEW_AGENTS.items():
        env_id = next(iter(rsma_gym.FAMILIES[kind].ids))
        length = {"max_episode_steps": OVERVIEW_STEPS[kind]} if kind in OVERVIEW_STEPS else {}
        for name in names:
            builders = (
                partial(workloads.agent, name, env_id, **size | length) for size in ({}, {"lanes": 8}, SIZES[kind][-1])
            )
            row(f"`{env_id}`" * (name == names[0]), f"`{name}`", *map(micros, builders))


def targets():
    table("Work", "µs", "Against", "µs", "Ratio", "Target")
    agent = workloads.agent
    for work, ours, peer, theirs, target in (
        (f"`{PBR}`, `gym.make`", partial(workloads.single, PBR), "plain NumPy", peers.numpy_env, 4),
        ("the same, 256 lanes", partial(workloads.vector, PBR), "Sionna and torch", peers.sionna, 2),
        ("`pbr`, one env", partial(agent, "pbr", PBR), "SMPyBandits UCB", peers.smpybandits, 5),
        ("the same, 256 lanes", partial(agent, "pbr", PBR, 256), "SMPyBandits UCB", peers.smpybandits, 25),
        (f"`{TILES}`, `gym.make`", partial(workloads.single, TILES), "`CartPole-v1`", timing.cartpole, 1 / 3),
        ("`RSMA-Mobile-v0`", partial(workloads.single, "RSMA-Mobile-v0"), "`CartPole-v1`", timing.cartpole, 1 / 2.5),
        ("`cmab`, one env", partial(agent, "cmab", TILES), "`CartPole-v1`", timing.cartpole, 1 / 30),
    ):
        try:
            mine, other = timing.side_by_side(ours, theirs)
        except ImportError:
            row(work, "", peer, "not installed", "", "")
            continue
        if target > 1:
            row(work, f"{mine:.2f}", peer, f"{other:.2f}", f"{other / mine:.1f}× as fast", f"at least {target}×")
        else:
            row(
                work, f"{mine:.2f}", peer, f"{other:.2f}", f"{mine / other:.1f}× its time", f"at most {1 / target:.3g}×"
            )
    two, one = (float(subprocess.check_output([sys.executable, "-c", EVALUATE, n_jobs])) for n_jobs in "21")
    row(
        "`evaluate`, 256 scenarios, two cores",
        f"{two:.1f} s",
        "one core",
        f"{one:.1f} s",
        f"{one / two:.2f}× as fast",
        "at least 1.7×",
    )


def envs():
    table("Env: µs per step and lane (peak MB)", "Interface", *SIZE_NAMES)
    interfaces = {"`gym.make`": workloads.single, "`make_vec`, 256": workloads.vector, "SB3, 16": workloads.sb3}
    for family in rsma_gym.FAMILIES.values():
        for env_id in family.ids:
            for name, build in interfaces.items():
                row(f"`{env_id}`", name, *by_size(family, partial(build, env_id)))
        for twin in family.rl_ids:
            row(f"`{twin}`", "`gym.make`", *by_size(family, partial(workloads.single, twin)))
        first = next(iter(family.ids))
        for action in list(family.rl_actions)[1:]:
            row(f"`{first}`", f"SB3, 16, `{action}`", *by_size(family, partial(workloads.sb3, first, action=action)))
        for env_id in family.parallel_ids:
            row(f"`{env_id}`", "PettingZoo, 3", *by_size(family, partial(workloads.parallel, env_id)))


def agents():
    table("Agent: µs per step and lane (peak MB)", "Family", *SIZE_NAMES, "default, 8 lanes")
    for family in rsma_gym.FAMILIES.values():
        env_id = next(iter(family.ids))
        for name in rsma_agents.AGENTS[family.name]:
            build = partial(workloads.agent, name, env_id)
            row(f"`{name}`", family.name, *by_size(family, build), cell(partial(build, lanes=8)))


def scaling():
    table("Ten times the", "Work per step", "Env: time per step", "memory", "Agent", "time per step", "memory")
    for what, work, env_id, name, kwargs in (
        ("precoders J", "10× at reset", PBR, "pbr", {"n_precoders": 10_000}),
        ("antennas L", "10×", PBR, "pbr", {"n_antennas": 640}),
        ("users K", "82×", PBR, "pbr", {"n_users": 40}),
        ("slots", "1×", PBR, "pbr", {"max_episode_steps": 5000}),
        ("lanes", "1×", PBR, "pbr", {"lanes": 640}),
        ("antennas L", "10×", BEAMS, "rs-rzf", {"n_antennas": 40}),
        ("users K", "82×", BEAMS, "rs-rzf", {"n_users": 40}),
        ("slots", "1×", BEAMS, "rs-rzf", {"max_episode_steps": 1000}),
        ("lanes", "1×", BEAMS, "rs-rzf", {"lanes": 640}),
        ("tiles", "10×", TILES, "cmab", SIZES["streaming"][-1]),
        ("frames", "1×", TILES, "cmab", {"n_frames": 1000}),
        ("lanes", "1×", TILES, "cmab", {"lanes": 640}),
        ("tiles", "10×", LADDER, "knapsack", SIZES["ladder"][-1]),
        ("segments", "1×", LADDER, "knapsack", {"n_segments": 1200}),
        ("lanes", "1×", LADDER, "knapsack", {"lanes": 640}),
    ):
        ratios = []
        for build in (partial(workloads.vector, env_id, lanes=64), partial(workloads.agent, name, env_id, lanes=64)):
            ratios += [
                f"{new / old:.1f}×" for new, old in zip(measure(partial(build, **kwargs)), measure(build), strict=True)
            ]
        row(f"{what}, `{env_id}`", work, *ratios[:2], f"`{name}`", *ratios[2:])


def commands():
    """Whole commands on all cores, as users run them. Memory is that of the largest process."""
    table("Command", "Seconds", "Peak MB")
    program = Path(sys.executable).with_name("rsma-gym")
    with tempfile.TemporaryDirectory() as folder:
        empty_cache = {"NUMBA_CACHE_DIR": folder}
        lines = [("list", {}), ("compare", empty_cache), (f"compare {BEAMS}", empty_cache)]
        ids = PBR, "RSMA-Mobile-v0", BEAMS, RIS, "RSMA-RIS-Pilots-v0", XR, TILES, LADDER
        lines += [(f"compare {env_id}", {}) for env_id in ids]
        for line, environment in [*lines, (f"render {PBR} --out a.gif", {}), (f"render {LADDER} --out b.gif", {})]:
            start = timing.clock()
            command = [sys.executable, "-c", PEAK_MEMORY, program, *line.split()]
            peak = subprocess.check_output(command, cwd=folder, env=os.environ | environment)
            label = f"`rsma-gym {line}`" + ", compiling first" * bool(environment)
            row(label, f"{timing.clock() - start:.1f}", f"{int(peak) / 1024:.0f}")


if __name__ == "__main__":
    sections = {section.__name__: section for section in (overview, targets, envs, agents, scaling, commands)}
    if set(sys.argv[1:]) - set(sections):
        sys.exit(__doc__)
    for name in sys.argv[1:] or sections:
        sections[name]()
