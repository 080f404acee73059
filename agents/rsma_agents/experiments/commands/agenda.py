"""Which trainings `rsma-gym train` has to make or to go on with, into which files, and how far."""

import re
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rsma_agents.core.learner import UnchangeableError
from rsma_agents.experiments.saved import states, upgrade
from rsma_agents.experiments.saved.states import Request, State
from rsma_gym.core import InputError, checks

_SB3_SUFFIX = ".zip"


class Item(NamedTuple):
    """One training, with the file of its model, and its state if it has begun."""

    seed: int
    file: Path
    earlier: State | None = None


@dataclass(frozen=True, kw_only=True)
class Agenda:
    """The trainings of one command. `command` and `end` are as in a `State`."""

    request: Request
    items: list[Item]
    end: int
    command: str
    earlier_sittings: int = 0


def split_name(file: Path, suffix: str) -> tuple[str, str]:
    """The name of a model's file without its `suffix`, and that suffix if it has it. `lr0.001` thus stays whole."""
    stem = file.name.removesuffix(suffix)
    return stem, file.name.removeprefix(stem)


def new_agenda(out: Path, request: Request, steps: int, suffix: str) -> Agenda:
    """A training of so many steps for each of the request's `runs`."""
    request = replace(request, arguments={**request.arguments, "steps": steps})
    return Agenda(request=request, items=_items(out, request, suffix), end=steps, command=uuid.uuid4().hex)


def resumed_agenda(out: Path, asked: Request) -> Agenda:
    """The trainings at `out`, as they were, apart from what `asked` gives anew.

    Those that were stopped or never began go on to their end. If all had ended, each gets as many steps again.
    """
    if asked.arguments.get("runs", 1) == 1 and (alone := _state_of(out, asked)):
        items = [Item(alone.seed, out, alone)]
    else:
        items = _numbered_items(out, asked)
    begun = [item.earlier for item in items if item.earlier]
    latest = max(begun, key=lambda state: state.sittings)
    request = _updated(latest, asked)

    end, furthest = max(state.end for state in begun), max(state.steps for state in begun)
    length = checks.integer("steps", request.arguments["steps"])
    if all(_has_reached(item, end) for item in items):
        end = furthest + length
    elif longer_by := length - latest.request.arguments["steps"]:
        end += longer_by
        if end <= furthest:
            raise InputError(
                f"--steps {length} would end the training at step {end:,}, but it has reached {furthest:,}; give more, "
                "or leave --steps out"
            )
    unfinished = [item for item in items if not _has_reached(item, end)]
    return Agenda(request=request, items=unfinished, end=end, command=latest.command, earlier_sittings=latest.sittings)


def _has_reached(item: Item, end: int) -> bool:
    return item.earlier is not None and item.earlier.ended and item.earlier.end == end


def _items(out: Path, request: Request, suffix: str) -> list[Item]:
    """One training goes to `out` itself. Several get their seeds added to its name."""
    first, n_runs = request.arguments["seed"], checks.integer("runs", request.arguments["runs"])
    if n_runs == 1:
        return [Item(first, out)]
    stem, ending = split_name(out, suffix)
    return [Item(seed, out.with_name(f"{stem}-{seed}{ending}")) for seed in range(first, first + n_runs)]


def _numbered_items(out: Path, asked: Request) -> list[Item]:
    """The trainings of a command with several `runs`. A file that some other command wrote counts as not begun."""
    stem, ending = split_name(out, _SB3_SUFFIX)
    pattern = re.compile(rf"{re.escape(stem)}-(\d+){re.escape(ending)}")
    numbered = {int(match[1]): file for file in out.parent.glob("*") if (match := pattern.fullmatch(file.name))}
    first_seed = asked.arguments.get("seed", min(numbered, default=None))
    if first_seed not in numbered:
        raise InputError(f"there is no training at {out} to go on with; leave --resume out to start one")
    first = _state_of(numbered[first_seed], asked)
    assert first is not None
    if first.request.arguments["runs"] == 1:
        raise InputError(
            f"there is no training at {out}, and {numbered[first_seed]} does not say that it is one of several runs; "
            "give that file as --out, or give the number of runs, as in --algo ppo,runs=3"
        )
    items = []
    for item in _items(out, first.request, _SB3_SUFFIX):
        state = first if item.seed == first.seed else _state_of(item.file, asked)
        items.append(item._replace(earlier=state) if state and state.command == first.command else item)
    return items


def _state_of(model_file: Path, asked: Request) -> State | None:
    """The state of the training whose model this is. None if there is neither."""
    state = states.read(states.state_file(model_file))
    return upgrade.training_state(model_file, asked) if state is None and model_file.is_file() else state


def _updated(state: State, asked: Request) -> Request:
    """The state's request with what is given anew. The learner refuses those of its own that cannot change."""
    was = state.request
    fixed = {
        "algo": (was.algo, asked.algo or None),
        "vary_scenario": (was.vary_scenario, asked.vary_scenario or None),
        "seed": (was.arguments["seed"], asked.arguments.get("seed")),
        "runs": (was.arguments["runs"], asked.arguments.get("runs")),
    }
    for name, (before, now) in fixed.items():
        if now not in (None, before):
            raise UnchangeableError(state.file, name, before, now)
    return replace(
        was,
        env_id=asked.env_id,
        env_kwargs={**was.env_kwargs, **asked.env_kwargs},
        arguments={**was.arguments, **asked.arguments},
    )
