"""The `rsma-gym` command. Each subcommand imports its own machinery, so that the others start quickly."""

import json
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

import rsma_gym
from rsma_agents.core.catalogue import AGENTS
from rsma_agents.core.parsing import parse_settings

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

EnvId = Annotated[str, typer.Argument(metavar="ENV_ID", help="An id from `rsma-gym list`.")]
EnvSettings = Annotated[
    list[str] | None, typer.Option("--env", metavar="KEY=VALUE", help="An argument of the environment. Repeatable.")
]
Jobs = Annotated[int | None, typer.Option("--jobs", min=1, help="Worker processes; all cores by default.")]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where results go, and resume from.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31)]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is already at --out.")]
_AGENT_HELP = "NAME[,key=value...], where NAME is built in, my_module:MyAgent or sb3:FILE."


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Compare agents on precoder sensing and 360° video tile allocation."""
    if version or context.invoked_subcommand is None:
        print(rsma_gym.__version__ if version else context.get_help())
        raise typer.Exit


@app.command("list")
def list_all() -> None:
    """List the environments and the agents."""
    families = rsma_gym.FAMILIES.values()
    sections: dict[str, Any] = {
        "Gymnasium environments": {name: entry for each in families for name, entry in each.ids.items()},
        "PettingZoo environments": {name: entry for each in families for name, entry in each.parallel_ids.items()},
    }
    sections |= {f"Agents for {kind}": entries for kind, entries in AGENTS.items()}
    for title, entries in sections.items():
        print(title, *(f"  {name:<22}{entry.summary}" for name, entry in entries.items()), "", sep="\n")


@app.command()
def compare(
    env_id: EnvId = "RSMA-PBR-v0",
    agent: Annotated[list[str] | None, typer.Option(help=f"{_AGENT_HELP} Repeatable; all by default.")] = None,
    env: EnvSettings = None,
    seeds: Annotated[int, typer.Option(min=1, help="Run seeds 0 to N − 1.")] = 30,
    vary_scenario: Annotated[bool, typer.Option("--vary-scenario", help="A new codebook and users per seed.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Save CSVs, the settings and plots.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare agents on paired seeds."""
    from rsma_agents.experiments.comparison import Comparison

    # Whatever a user's agent prints must not end up in the JSON.
    with redirect_stdout(sys.stderr):
        comparison = Comparison(
            env_id,
            agent or None,
            parse_settings(env or []),
            seeds,
            vary_scenario=vary_scenario,
            n_jobs=jobs,
            out=out,
            overwrite=overwrite,
        )
    if as_json:
        print(json.dumps(comparison.as_json()))
    else:
        comparison.show()


@app.command()
def train(
    env_id: EnvId,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to save the model; its curve goes beside it.")],
    algo: Annotated[str, typer.Option(help="ppo, sac or dqn.")] = "ppo",
    steps: Annotated[int, typer.Option(min=1, help="Training steps, over all lanes.")] = 200_000,
    env: EnvSettings = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a Stable-Baselines3 model. Ctrl-C keeps the model so far."""
    from rsma_agents.experiments import training

    if not training.train(env_id, algo, steps, out, parse_settings(env or []), seed, overwrite):
        raise typer.Exit(130)


@app.command()
def render(
    env_id: EnvId,
    out: Annotated[Path, typer.Option(metavar="FILE.gif", help="Where to save the animation.")],
    agent: Annotated[str | None, typer.Option(help=f"{_AGENT_HELP} The paper's by default.")] = None,
    env: EnvSettings = None,
    steps: Annotated[int, typer.Option(min=1, help="The most slots to draw.")] = 100,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Draw an episode as a GIF."""
    from rsma_agents.experiments import animation

    animation.render(env_id, agent, out, parse_settings(env or []), seed, steps, overwrite)


@app.command()
def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The grid; see docs/experiments.md.")],
    out: OutFolder,
    scheduler: Scheduler = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a grid of environments, agents and seeds. Run it again to resume."""
    from rsma_agents.experiments.sweeps import run_sweep

    if run_sweep(file, out, scheduler, jobs, overwrite):
        raise typer.Exit(1)


@app.command()
def reproduce(
    out: OutFolder,
    figure: Annotated[list[str] | None, typer.Option(metavar="N", help="2 to 13, or a name. Repeatable.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="3 seeds in place of 30.")] = False,
    salient360: Annotated[Path | None, typer.Option(metavar="DIR", help="Use these recorded viewers.")] = None,
    scheduler: Scheduler = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Redo both papers' experiments, and judge each claim in an HTML report."""
    from rsma_agents.experiments.report import reproduce

    print(f"The report is {reproduce(out, figure or (), quick, salient360, scheduler, jobs, overwrite)}.")


def main(argv: list[str] | None = None) -> None:
    """A user's mistake gives one line and exit status 2."""
    sys.path.append(str(Path.cwd()))  # so that my_module:MyAgent finds ./my_module.py
    warnings.formatwarning = lambda message, *_: f"rsma-gym: warning: {message}\n"
    try:
        status = app(argv, prog_name="rsma-gym", standalone_mode=False)
    except (typer.TyperException, ValueError, OSError, ImportError) as error:
        message = error.format_message() if isinstance(error, typer.TyperException) else str(error)
        print("rsma-gym: error:", *message.split(), file=sys.stderr)
        status = 2
    except (typer.Abort, KeyboardInterrupt):
        status = 130
    sys.exit(status)
