"""The two sides of an experiment, scenarios and agents, each with the settings that a stored run is filed under."""

import dataclasses
import inspect
import pkgutil
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import gymnasium as gym

import rsma_gym
from rsma_agents.core.catalogue import MODEL_PREFIX, AgentSpec, Factory, resolve, suite_named
from rsma_agents.core.parsing import parse_agent
from rsma_agents.experiments.named_files import named_files
from rsma_agents.experiments.provenance import Code, Snapshot, is_named_code, object_digest
from rsma_agents.experiments.settings import recorded
from rsma_agents.experiments.setups import Env, Setup, places, simulators
from rsma_agents.experiments.storage import file_digest
from rsma_gym.core.values import name_of
from rsma_gym.registry import BUILT_IN


class Player:
    """An agent with its arguments. `point` holds those that a sweep varies."""

    def __init__(
        self,
        label: str,
        agent: AgentSpec,
        point: Mapping[str, Any],
        arguments: Mapping[str, Any],
        family: str,
        snapshot: Snapshot,
    ) -> None:
        self.label, self.point, self._snapshot = label, point, snapshot
        self.factory = resolve(agent, family, **arguments)
        self.training_steps = self.factory.experience.steps if self.factory.experience else None
        self.is_named = isinstance(agent, str)
        self._name = parse_agent(agent)[0] if isinstance(agent, str) else name_of(agent)
        origin = suite_named(family).agents[self._name].target if self.factory.name else self._name
        importable = is_named_code(origin) and not str(origin).startswith((MODEL_PREFIX, "__main__:"))
        self._origin = str(origin) if importable else None

    @cached_property
    def portable(self) -> Factory:
        """The factory to send. A worker looks a name up itself, and so finds what is in the file now."""
        return self.factory if self._origin is None else dataclasses.replace(self.factory, target=_Named(self._origin))

    @cached_property
    def code(self) -> Code:
        """The user's code behind the agent and its arguments."""
        named = [value for value in self.factory.kwargs.values() if is_named_code(value)]
        return self._snapshot.code([self._origin or self.factory.target, *named], self.factory.kwargs)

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


class Case:
    """A scenario: an env id with its arguments. `point` holds those that a sweep varies, as typed."""

    def __init__(self, setup: Setup, point: Mapping[str, Any], env: Env, snapshot: Snapshot) -> None:
        """`env` was made from `setup`. It is not kept, since a sweep may have very many."""
        self.setup, self.point, self._snapshot = setup, point, snapshot
        self.reference: Player | None = None
        self.no_regret: str | None = None
        self._family = family = rsma_gym.family(env)
        problems = [rsma_gym.problem(seat) for seat in places(env)]
        self.budgets = [family.constraint.limit(problem) for problem in problems if family.constraint]
        self.reward_label = problems[0].reward_label()
        self._files = list(dict.fromkeys(file for each in simulators(env) for file in each.data_files()))
        arguments = {**setup.spec.kwargs, **simulators(env)[0].arguments}
        if setup.parallel and dataclasses.is_dataclass(core := env.unwrapped):
            arguments |= {each.name: getattr(core, each.name) for each in dataclasses.fields(core)}
        self.arguments = arguments | dict(setup.kwargs) | {"max_episode_steps": setup.step_limit}

    @cached_property
    def code(self) -> Code:
        """The user's code behind the env: its module, its wrappers, its family, and functions among its arguments."""
        spec, family = self.setup.spec, self._family
        targets = [spec.entry_point, *(self.arguments.get(name) for name in family.code_arguments)]
        data: list[object] = [spec.kwargs, self.setup.kwargs]
        if isinstance(spec, gym.envs.registration.EnvSpec):
            targets += [spec.vector_entry_point, *(each.entry_point for each in spec.additional_wrappers)]
            data.append(spec.additional_wrappers)
        if family.name not in BUILT_IN:
            data.append(family)
        return self._snapshot.code(targets, data, filter(None, [self.setup.module]))

    @cached_property
    def file_digests(self) -> dict[str, str]:
        """The SHA-256 of each data file."""
        return {str(file): file_digest(file) for file in self._files}

    def _users_files(self) -> dict[str, str]:
        """The same for what a user's own env or wrappers may read, which no simulator lists."""
        wrappers = [each.kwargs for each in getattr(self.setup.spec, "additional_wrappers", ())]
        others = [value for name, value in self.arguments.items() if name not in self._family.file_arguments]
        return {str(file): file_digest(file) for file in named_files([others, wrappers])} if self.code else {}

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that decides the scenario and its reference."""
        spec = self.setup.spec
        settings = {"id": self.setup.id, "family": self._family.name, "arguments": recorded(self.arguments)}
        wrappers = [(each.entry_point, each.kwargs) for each in getattr(spec, "additional_wrappers", ())]
        if wrappers or spec.entry_point not in (self._family.env, *(e.env for e in self._family.parallel_ids.values())):
            settings["made_by"] = recorded([spec.entry_point, *wrappers])
        return settings | {
            "budgets": self.budgets,
            "reward_label": self.reward_label,
            "files_sha256": self.file_digests | self._users_files(),
            "code_sha256": self.code.digests(),
            "reference": self.reference and self.reference.settings,
        }
