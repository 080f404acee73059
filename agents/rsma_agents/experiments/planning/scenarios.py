"""A scenario in an experiment, with the settings that a stored run is filed under."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import gymnasium as gym

import rsma_gym
from rsma_agents.experiments.planning.entrants import Entrant
from rsma_agents.experiments.planning.setups import Env, Setup, places
from rsma_agents.experiments.provenance.arguments import recorded
from rsma_agents.experiments.provenance.code import Code, Snapshot
from rsma_agents.experiments.provenance.files import file_digest, named_files
from rsma_gym.access import simulators
from rsma_gym.registry import BUILT_IN


class Scenario:
    """An env id with its arguments. `point` holds those that a sweep varies, as typed."""

    def __init__(self, setup: Setup, point: Mapping[str, Any], env: Env, snapshot: Snapshot) -> None:
        """`env` was made from `setup`. It is not kept, since a sweep may have very many."""
        self.setup, self.point, self._snapshot = setup, point, snapshot
        self.reference: Entrant | None = None
        self.no_regret: str | None = None
        self.family = family = rsma_gym.family(env)
        problems = [rsma_gym.problem(seat) for seat in places(env)]
        self.budgets = [family.constraint.limit(problem) for problem in problems if family.constraint]
        self.reward_label = problems[0].reward_label()
        self.recipe = simulators(env)[0].recipe
        self._files = list(dict.fromkeys(file for each in simulators(env) for file in each.data_files()))
        arguments = {**setup.spec.kwargs, **simulators(env)[0].arguments}
        if setup.parallel and dataclasses.is_dataclass(core := env.unwrapped):
            arguments |= {each.name: getattr(core, each.name) for each in dataclasses.fields(core)}
        self.arguments = arguments | dict(setup.kwargs) | {"max_episode_steps": setup.step_limit}

    @cached_property
    def code(self) -> Code:
        """The user's code behind the env: its module, its wrappers, its family, and functions among its arguments."""
        spec, family = self.setup.spec, self.family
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
        others = [value for name, value in self.arguments.items() if name not in self.family.file_arguments]
        return {str(file): file_digest(file) for file in named_files([others, wrappers])} if self.code else {}

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that decides the scenario and its reference."""
        spec = self.setup.spec
        settings = {"id": self.setup.id, "family": self.family.name, "arguments": recorded(self.arguments)}
        wrappers = [(each.entry_point, each.kwargs) for each in getattr(spec, "additional_wrappers", ())]
        if wrappers or spec.entry_point not in (self.family.env, *(e.env for e in self.family.parallel_ids.values())):
            settings["made_by"] = recorded([spec.entry_point, *wrappers])
        return settings | {
            "budgets": self.budgets,
            "reward_label": self.reward_label,
            "files_sha256": self.file_digests | self._users_files(),
            "code_sha256": self.code.digests(),
            "reference": self.reference and self.reference.settings,
        }
