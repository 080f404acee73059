"""The state of a training: the file beside its model from which `train --resume` goes on.

It is the learner's checkpoint, a zip file, with two further members: a description in JSON, and the best model so far.
"""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import rsma_gym
from rsma_agents.core.parsing import as_typed, parse_value
from rsma_agents.experiments.provenance.files import relocated
from rsma_gym.core import InputError

NOT_RESUMABLE = "--resume needs an algorithm of Stable-Baselines3, whose whole state can be saved"
_FORMAT = 1
_SB3_DATA, _DESCRIPTION, _KEPT_MODEL = "data", "training.json", "kept-model.zip"

Curve = list[dict[str, float]]
"""The `step` and the metrics of each validation."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """What `train` is asked for. Every value is one that can be typed on the command line."""

    env_id: str
    env_kwargs: Mapping[str, Any]
    algo: str
    """The learner's name. It is empty where the user has named none."""
    arguments: Mapping[str, Any]
    """The learner's arguments, among them any `steps`, `runs` and first `seed`."""
    vary_scenario: bool

    def __str__(self) -> str:
        algo = ",".join([self.algo, *(f"{name}={text}" for name, text in _typed(self.arguments).items())])
        env = [f"--env {name}={text}" for name, text in _typed(self.env_kwargs).items()]
        return " ".join([self.env_id, f"--algo {algo}", *env, *["--vary-scenario"] * self.vary_scenario])


@dataclass(frozen=True, kw_only=True)
class State:
    """A training as it was at its last validation. A *sitting* is the part of it that one command makes."""

    request: Request
    command: str
    """A random name for the command that began it, which all the trainings of that command share."""
    seed: int
    sittings: int
    """How many commands have worked on those trainings."""
    steps: int
    end: int
    """The step at which it is to end."""
    ended: bool
    curve: Curve
    kept_step: int
    kept_model: bytes
    """The best model so far, which is that of `kept_step`."""
    file: Path


def state_file(model_file: Path) -> Path:
    """Where a model's state lies: `m.zip.resume` for `m.zip`."""
    return model_file.with_name(f"{model_file.name}.resume")


def packed(state: State, checkpoint: bytes) -> bytes:
    """The content of a state's file."""
    request = state.request
    description = {name: value for name, value in vars(state).items() if name not in ("kept_model", "file")} | {
        "format": _FORMAT,
        "folder": str(Path.cwd()),
        "request": vars(request) | {"env_kwargs": _typed(request.env_kwargs), "arguments": _typed(request.arguments)},
    }
    with zipfile.ZipFile(buffer := BytesIO(checkpoint), "a") as archive:
        archive.writestr(_DESCRIPTION, json.dumps(description, indent=1))
        # Uncompressed, this inner zip file would pass for the whole of a state that has been cut short.
        archive.writestr(_KEPT_MODEL, state.kept_model, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def read(file: Path) -> State | None:
    """The state in a file. None if there is no such file, or if it does not describe its training."""
    if not file.is_file():
        return None
    try:
        with zipfile.ZipFile(file) as archive:
            if _SB3_DATA not in archive.namelist():
                raise zipfile.BadZipFile("it holds no model")
            if _DESCRIPTION not in archive.namelist():
                return None
            fields, kept_model = json.loads(archive.read(_DESCRIPTION)), archive.read(_KEPT_MODEL)
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"its part {damaged} has changed")
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(
            f"{file} is damaged ({error}); restore it from a copy, or remove it to go on from the model alone"
        ) from error
    if fields.pop("format") > _FORMAT:
        raise InputError(f"{file} is from a newer rsma-gym; upgrade")
    typed, folder = Request(**fields.pop("request")), Path(fields.pop("folder"))
    env_kwargs, arguments = _with_files_from(folder, _parsed(typed.env_kwargs)), _parsed(typed.arguments)
    if arguments.get("train_on"):
        arguments["train_on"] = _with_files_from(folder, arguments["train_on"])
    request = replace(typed, env_kwargs=env_kwargs, arguments=arguments)
    return State(**fields, request=request, kept_model=kept_model, file=file)


def _typed(values: Mapping[str, Any]) -> dict[str, str]:
    """The values as a user types them. JSON's own types would lose tuples and infinity."""
    return {name: as_typed(value) for name, value in values.items()}


def _parsed(texts: Mapping[str, str]) -> dict[str, Any]:
    return {name: parse_value(text) for name, text in texts.items()}


def _with_files_from(folder: Path, env_kwargs: dict[str, Any]) -> dict[str, Any]:
    """Env arguments that were typed in `folder`, such that they name the same files from the present one."""
    if folder == Path.cwd():
        return env_kwargs
    naming_files = {name for family in rsma_gym.FAMILIES.values() for name in family.file_arguments}
    return env_kwargs | {name: relocated(env_kwargs[name], folder) for name in naming_files & env_kwargs.keys()}
