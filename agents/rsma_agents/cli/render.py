"""`rsma-gym render`."""

from pathlib import Path
from typing import Annotated

import typer

from rsma_agents.cli.options import AGENT_HELP, EnvId, EnvSettings, Overwrite, Seed
from rsma_agents.core.parsing import parse_settings


def render(
    env_id: EnvId,
    out: Annotated[Path, typer.Option(metavar="FILE.gif", help="Where to save the animation.")],
    agent: Annotated[str | None, typer.Option(help=f"{AGENT_HELP} The family's first by default.")] = None,
    env: EnvSettings = None,
    steps: Annotated[int, typer.Option(min=1, help="The most steps to draw.")] = 100,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Draw an episode as a GIF."""
    from rsma_agents.experiments.commands.render import render_gif

    render_gif(env_id, agent, out, parse_settings(env or []), seed, steps, overwrite)
