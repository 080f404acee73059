"""An agent in an experiment, with the settings that its runs are filed under."""

import dataclasses
import glob
import inspect
import pkgutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from rsma_agents.core.catalogue import AgentSpec, Factory, find_learner, model_file, resolve, suite_named
from rsma_agents.core.learner import Learner
from rsma_agents.core.parsing import as_typed, parse_agent
from rsma_agents.experiments.provenance.arguments import recorded
from rsma_agents.experiments.provenance.code import Code, Snapshot, is_named_code, object_digest
from rsma_agents.experiments.provenance.files import file_digest, named_files
from rsma_gym.core import InputError
from rsma_gym.core.values import name_of


@dataclasses.dataclass(eq=False)
class Entrant:
    """An agent as the user gave it. A plan adds the `family` and the `snapshot`."""

    label: str
    agent: AgentSpec
    point: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """The arguments that a sweep varies, as they were typed."""
    arguments: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """What the agent is given, beside any that its name holds."""
    family: str = ""
    snapshot: Snapshot = dataclasses.field(default_factory=Snapshot)
    run: int | None = None
    """Which of a learner's trainings it is, by its seed, or which of several saved models."""

    def labelled(self) -> Self:
        """This entrant under its learner's `label`, if it has one, which is followed by any swept arguments."""
        if self.learner is None or not self.learner.label:
            return self
        return dataclasses.replace(self, label=with_point(self.learner.label, self.point))

    def runs(self) -> list[Self]:
        """An entrant for each training of a learner, or for each file that a name such as `sb3:models/*.zip` fits."""
        if self.learner is not None:
            return [dataclasses.replace(self, run=self.learner.seed + n) for n in range(self.learner.runs)]
        saved = model_file(self._name)
        if saved is None or not glob.has_magic(saved[1]) or Path(saved[1]).expanduser().exists():
            return [self]
        if not (files := sorted(glob.glob(str(Path(saved[1]).expanduser()), recursive=True))):  # noqa: PTH207
            raise InputError(f"no file fits {saved[1]}; train some models with rsma-gym train")
        if len({file_digest(Path(file)) for file in files}) < len(files):
            raise InputError(f"{saved[1]} fits two copies of one model, which would narrow the intervals; remove one")
        if saved[0] == "sb3":
            from rsma_agents.sb3.pooling import require_runs_of_one_method  # here, since it needs torch

            require_runs_of_one_method(saved[1], [Path(file) for file in files])
        arguments = parse_agent(str(self.agent))[1] | dict(self.arguments)
        names = (f"{saved[0]}:{file}" for file in files)
        return [dataclasses.replace(self, agent=name, arguments=arguments, run=n) for n, name in enumerate(names)]

    @cached_property
    def learner(self) -> Learner | None:
        """What trains its agent, if it has to be trained. It then has no `factory`."""
        return find_learner(self.agent, self.family, **self.arguments)

    @cached_property
    def factory(self) -> Factory:
        """What builds the agent."""
        return resolve(self.agent, self.family, **self.arguments)

    @property
    def _name(self) -> str:
        return parse_agent(self.agent)[0] if isinstance(self.agent, str) else name_of(self.agent)

    @property
    def _origin(self) -> str | None:
        """Its `module:name`, if a worker can import it."""
        name = suite_named(self.family).agents[self._name].target if self.factory.name else self._name
        return (
            str(name) if is_named_code(name) and not (model_file(name) or str(name).startswith("__main__:")) else None
        )

    @cached_property
    def portable(self) -> Factory:
        """The factory to send. A worker looks a name up itself, and so finds what is in the file now."""
        return self.factory if self._origin is None else dataclasses.replace(self.factory, target=_Named(self._origin))

    @cached_property
    def code(self) -> Code:
        """The user's code behind the agent and its arguments."""
        if self.learner is not None:
            given = [self._name, *vars(self.learner).values(), *getattr(self.learner, "arguments", {}).values()]
            return self.snapshot.code([type(self.learner), *filter(is_named_code, given)], self.learner)
        named = [value for value in self.factory.kwargs.values() if is_named_code(value)]
        return self.snapshot.code([self._origin or self.factory.target, *named], self.factory.kwargs)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that decides how the agent plays, or for a learner how it trains."""
        settings: dict[str, Any] = {"name": self._name} | ({} if self.run is None else {"run": self.run})
        if self.learner is not None:
            own = {name: value for name, value in vars(self.learner).items() if name not in ("runs", "seed", "label")}
            return settings | _arguments(own | {"steps": self.learner.steps}) | {"code_sha256": self.code.digests()}
        target, experience, code = self.factory.target, self.factory.experience, self.code
        parameters = list(inspect.signature(target).parameters.values())[2:] if experience is None else []
        defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        settings |= _arguments(defaults | self.factory.kwargs)
        if experience is not None:
            settings["training_steps"] = experience.steps
        if experience is not None and (file := getattr(target, "path", None)):
            # The file stands for the policy, which torch pickles differently each time.
            settings["files_sha256"][str(file)] = file_digest(file)
            settings["normalizer_sha256"] = object_digest(getattr(target, "normalizer", None))
            code = dataclasses.replace(code, unfiled=None)
        elif self._origin is None:
            settings["object_sha256"] = object_digest(target)
        return settings | {"code_sha256": code.digests()}


def with_point(title: str, point: Mapping[str, Any]) -> str:
    """The label of an agent at one point of a sweep over its arguments."""
    return ",".join([title, *(f"{key}={as_typed(value)}" for key, value in point.items())])


def _arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {"arguments": recorded(arguments), "files_sha256": {str(f): file_digest(f) for f in named_files(arguments)}}


@dataclasses.dataclass(frozen=True)
class _Named:
    """Unpickles as the object that `module:name` names."""

    name: str

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return pkgutil.resolve_name(self.name)(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.name,)
