"""`rsma-gym render`: an episode as a GIF."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import rsma_gym
from rsma_agents.core.catalogue import objection, resolve, suite_named
from rsma_agents.core.generators import seeded_generators
from rsma_agents.core.loop import Match
from rsma_agents.experiments.planning.setups import Setup, places
from rsma_agents.experiments.running.arena import action_spaces, seat_agents
from rsma_agents.experiments.running.progress import progress_bar
from rsma_agents.experiments.saved import files
from rsma_gym.core import InputError, checks
from rsma_gym.core.screen import METADATA

_COLOURS = 128


def render_gif(
    env_id: str, agent: str | None, out: Path, env_kwargs: Mapping[str, Any], seed: int, steps: int, overwrite: bool
) -> None:
    """Draw the first `steps` steps. Without an `agent`, the first of the family's that applies plays."""
    if out.suffix.lower() != ".gif":
        raise InputError(f"--out {out} is not a GIF; give a name that ends in .gif")
    if env_kwargs.get("render_mode", "rgb_array") != "rgb_array":
        raise InputError("render writes a GIF and opens no window; leave render_mode out")
    setup = Setup.find(env_id, env_kwargs).given(render_mode="rgb_array")
    env = setup.make()
    family = rsma_gym.family(env).name
    agent = agent or next((name for name in suite_named(family).agents if not objection(name, places(env)[0])), None)
    if agent is None:
        raise InputError(f"there is no agent to play {setup.id}; name one with --agent")
    factory = resolve(agent, family)

    frames = []
    with files.reserve([out], overwrite), progress_bar() as bar, seeded_generators(seed, action_spaces(env)):
        match = Match(env, seat_agents(factory, env, seed) if setup.parallel else factory(env, seed), seed)
        for _ in bar.track(islice(match, steps), steps, description=f"{setup.id} frames"):
            picture = np.asarray(env.render())
            checks.fits_in_memory(f"{steps} frames", steps * picture.size, "lower --steps")
            frames.append(Image.fromarray(picture).quantize(_COLOURS, Image.Quantize.MAXCOVERAGE))
        with files.atomic(out) as scratch:
            duration_ms = 1000 / METADATA["render_fps"]
            frames[0].save(scratch, save_all=True, append_images=frames[1:], duration=duration_ms, loop=0)
    print(f"Saved {len(frames)} frames in {out}.")
