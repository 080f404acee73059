"""Times this checkout against another, on what both have, and prints a Markdown table of the ratios of their times.

taskset -c 0 python benchmarks/regressions.py OTHER_CHECKOUT

`taskset` holds both versions to one core. Two cores of a virtual machine can differ in speed by half.
"""

import timing

# isort: split
import json
import math
import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym

import rsma_agents
import rsma_gym
import workloads

ROUNDS = 9
PLANNERS = ("oracle", "covariance")
LONG_SECONDS = 1.0  # work that takes longer is steady enough to be timed once


def serve():
    """Name what this checkout has. Then build each workload that is sent, and time it again at each empty line."""
    kinds = {env_id: rsma_gym.problem(gym.make(env_id)).kind for env_id in rsma_gym.ENV_IDS}
    print(json.dumps([kinds, {kind: list(names) for kind, names in rsma_agents.AGENTS.items()}]), flush=True)
    for line in sys.stdin:
        if line.strip():
            builder, arguments, keywords = json.loads(line)
            try:
                built = getattr(workloads, builder)(*arguments, **keywords)
            except rsma_agents.NotApplicableError:
                built = None
        print(timing.once(*built) if built else math.nan, flush=True)


def start(checkout):
    path = {"PYTHONPATH": f"{checkout}{os.pathsep}{checkout / 'agents'}"}
    command = [sys.executable, __file__, "--serve"]
    return subprocess.Popen(command, env=os.environ | path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask(server, line):
    print(line, file=server.stdin, flush=True)
    return float(server.stdout.readline())


def ratio(servers, *workload):
    """The two take turns, and each keeps its best round."""
    for server in servers:
        ask(server, json.dumps(workload))
    rounds, deadline = [], timing.clock() + 2 * LONG_SECONDS
    while not rounds or (len(rounds) < ROUNDS and timing.clock() < deadline):
        rounds.append([ask(server, "") for server in servers])
    ours, theirs = map(min, zip(*rounds, strict=True))
    return "does not apply" if math.isnan(ours / theirs) else f"{ours / theirs:.2f}"


def main(other):
    with start(Path(__file__).resolve().parents[1]) as ours, start(other.resolve()) as theirs:
        ours.stdout.readline()
        kinds, agents = json.loads(theirs.stdout.readline())
        timing.table("Our time over theirs", "small", "default", "large")
        for kind, names in agents.items():
            env_id = next(each for each in kinds if kinds[each] == kind)
            seats = next(iter(rsma_gym.FAMILIES[kind].parallel_ids), None)
            rows = [(builder, [env_id]) for builder in ("single", "vector", "sb3")]
            rows += [("parallel", [seats])] * bool(seats) + [("agent", [name, env_id]) for name in names]
            rows += [("newcomer", [name, env_id]) for name in names if name in PLANNERS]
            for builder, arguments in rows:
                cells = [ratio((ours, theirs), builder, arguments, size) for size in workloads.SIZES[kind]]
                timing.row(f"{builder}: {', '.join(f'`{each}`' for each in arguments)}", *cells)
        varied = ratio((ours, theirs), "sb3", ["RSMA-Small-v0"], {"action": "rows", "vary_scenario": True})
        timing.row("sb3: `RSMA-Small-v0`, varied scenarios", "", varied, "")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    serve() if sys.argv[1] == "--serve" else main(Path(sys.argv[1]))
