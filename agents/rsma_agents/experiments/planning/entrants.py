"""An agent in an experiment, with the settings that its runs are filed under."""

import dataclasses
import inspect
import pkgutil
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from rsma_agents.core.catalogue import MODEL_PREFIX, AgentSpec, Factory, resolve, suite_named
from rsma_agents.core.parsing import parse_agent
from rsma_agents.experiments.provenance.arguments import recorded
from rsma_agents.experiments.provenance.code import Code, Snapshot, is_named_code, object_digest
from rsma_agents.experiments.provenance.files import file_digest, named_files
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

    @cached_property
    def factory(self) -> Factory:
        """What builds the agent."""
        return resolve(self.agent, self.family, **self.arguments)

    @property
    def training_steps(self) -> int | None:
        """How long it trained, if it did."""
        return self.factory.experience.steps if self.factory.experience else None

    @property
    def _name(self) -> str:
        return parse_agent(self.agent)[0] if isinstance(self.agent, str) else name_of(self.agent)

    @property
    def _origin(self) -> str | None:
        """Its `module:name`, if a worker can import it."""
        name = suite_named(self.family).agents[self._name].target if self.factory.name else self._name
        return str(name) if is_named_code(name) and not str(name).startswith((MODEL_PREFIX, "__main__:")) else None

    @cached_property
    def portable(self) -> Factory:
        """The factory to send. A worker looks a name up itself, and so finds what is in the file now."""
        return self.factory if self._origin is None else dataclasses.replace(self.factory, target=_Named(self._origin))

    @cached_property
    def code(self) -> Code:
        """The user's code behind the agent and its arguments."""
        named = [value for value in self.factory.kwargs.values() if is_named_code(value)]
        return self.snapshot.code([self._origin or self.factory.target, *named], self.factory.kwargs)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that decides how the agent plays."""
        target, given = self.factory.target, self.factory.kwargs
        parameters = list(inspect.signature(target).parameters.values())[2:]
        defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        settings = {"name": self._name, "arguments": recorded(defaults | given)}
        model_file = getattr(target, "path", None) if self.training_steps is not None else None
        settings["files_sha256"] = {
            str(file): file_digest(file) for file in named_files([model_file, *(defaults | given).values()])
        }
        if self.training_steps is not None:
            settings["training_steps"] = self.training_steps
        code = self.code
        if model_file is not None:  # the file stands for the policy, which torch pickles differently each time
            settings["normalizer_sha256"] = object_digest(getattr(target, "normalizer", None))
            code = dataclasses.replace(code, unfiled=None)
        elif self._origin is None:
            settings["object_sha256"] = object_digest(target)
        return settings | {"code_sha256": code.digests()}


@dataclasses.dataclass(frozen=True)
class _Named:
    """Unpickles as the object that `module:name` names."""

    name: str

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return pkgutil.resolve_name(self.name)(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.name,)
