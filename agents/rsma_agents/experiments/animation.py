"""`rsma-gym render`: an episode as a GIF."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pettingzoo
from PIL import Image

import rsma_gym
from rsma_agents.core.catalogue import AGENTS, make
from rsma_agents.core.loop import Match
from rsma_agents.experiments import storage
from rsma_agents.experiments.scoring import find_spec, make_env
from rsma_agents.experiments.workers import progress_bar
from rsma_gym.core import checks
from rsma_gym.core.screen import METADATA
from rsma_gym.registry import parallel_family


def render(
    env_id: str, agent: str | None, out: Path, env_kwargs: dict[str, Any], seed: int, steps: int, overwrite: bool
) -> None:
    """Draw the first `steps` slots. Without an `agent`, the paper's plays."""
    if out.suffix.lower() != ".gif":
        raise ValueError(f"--out {out} is not a GIF; give a name that ends in .gif")
    env_kwargs = env_kwargs | {"render_mode": "rgb_array"}
    env: Any
    if family := parallel_family(env_id):
        env = pettingzoo.make("parallel", env_id, **env_kwargs)
        agent = agent or next(iter(AGENTS[family.name]))
        players = {name: make(agent, env, seed + n, agent=name) for n, name in enumerate(env.possible_agents)}
        slots = Match(env, players, seed)
    else:
        env = make_env(find_spec(env_id), env_kwargs)
        slots = Match(env, make(agent or next(iter(AGENTS[rsma_gym.problem(env).kind])), env, seed), seed)
    storage.claim([out], overwrite)

    frames = []
    with progress_bar() as bar:
        for _ in bar.track(islice(slots, steps), steps, description=f"{env_id} frames"):
            picture: np.ndarray = env.render()
            checks.fits_in_memory(f"{steps} frames", steps * picture.size, "lower --steps")
            frames.append(Image.fromarray(picture).quantize(128, Image.Quantize.MAXCOVERAGE))
    with storage.atomic(out) as scratch:
        frames[0].save(scratch, save_all=True, append_images=frames[1:], duration=1000 / METADATA["render_fps"], loop=0)
    print(f"Saved {len(frames)} frames in {out}.")
