"""The time to build a tile environment on many viewings, which should grow no faster than their number.

    python benchmarks/video_speed.py

With RSMA_GYM_DATA naming the folder of published data, it also times reading Wu et al.'s head files.
"""

import os
from pathlib import Path

import gymnasium as gym
import numpy as np

from rsma_gym.streaming import Viewing, read_head_traces
from timing import once, row, table


def viewings(n, labelled):
    rng, time_s = np.random.default_rng(0), 0.2 * np.arange(100)
    return [Viewing(time_s, *rng.uniform(-1, 1, (2, 100)), viewer=str(index) * labelled) for index in range(n)]


def milliseconds(work, *args, **kwargs):
    return f"{once(lambda: work(*args, **kwargs), 1000):.0f}"


gym.make("VR-Tiles-v0")
table("Building on viewings of 100 frames", "First env (ms)", "Next env (ms)")
for n, labelled in ((1000, True), (1000, False), (10_000, False)):
    data = viewings(n, labelled)
    times = [milliseconds(gym.make, "VR-Tiles-v0", head_traces=data) for _ in range(2)]
    row(f"{n:,} {'labelled' if labelled else 'unlabelled'}", *times)

if "RSMA_GYM_DATA" in os.environ:
    folders = sorted(Path(os.environ["RSMA_GYM_DATA"]).glob("video/wu/*/heads"))
    table("Reading", "First time (ms)", "Next time (ms)")
    row("Wu et al.'s head files", *(milliseconds(read_head_traces, folders, "sabre360") for _ in range(2)))
