import gymnasium as gym
import numpy as np
import pytest

from rsma_gym.ladder import Video, Viewing


@pytest.fixture
def make():
    """Makes the env, or with `n_lanes` its vector form."""

    def call(n_lanes=None, **arguments):
        if n_lanes is None:
            return gym.make("VR-Ladder-v0", **arguments)
        return gym.make_vec("VR-Ladder-v0", n_lanes, **arguments)

    return call


@pytest.fixture
def wander():
    """Makes a viewing that wanders, sampled at uneven times or every `step_s`."""

    def call(seed, seconds=14, step_s=None, **labels):
        rng = np.random.default_rng(seed)
        steps = (
            rng.uniform(0.03, 0.5, int(seconds / 0.03)) if step_s is None else np.full(int(seconds / step_s), step_s)
        )
        time_s = np.append(0, steps.cumsum())
        time_s = time_s[time_s <= seconds + 1e-6]
        yaw, pitch = rng.normal(0, 0.15, (2, len(time_s))).cumsum(axis=1)
        return Viewing(time_s, yaw + rng.uniform(-3, 3), 0.6 * np.sin(pitch), **labels)

    return call


@pytest.fixture
def film(wander):
    """Makes a video of 8 × 8 tiles and four levels, at about 3, 8, 16 and 30 Mbit/s."""

    def call(seed=0, viewings=None, n_segments=12, segment_s=1.0, name=""):
        rng = np.random.default_rng(seed)
        sizes = rng.lognormal(0, 0.3, (n_segments, 8, 8, 4)) * [3e6, 8e6, 16e6, 30e6] * segment_s / 64
        return Video(sizes, segment_s, viewings or [wander(10 * seed + n) for n in range(3)], name)

    return call


@pytest.fixture
def wu(data):
    """The arguments for three published videos with their viewers, over published 4G logs at half their rate."""
    heads = {"videos": data / "video/wu", "tile_order": "rows", "head_format": "sabre360"}
    return heads | {"link_traces": data / "link/ghent4g", "link_format": "sabre", "link_scale": 0.5}
