"""What a trained agent met in its training, to be held against the episodes that it is scored on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

import rsma_gym
from rsma_gym.access import simulators
from rsma_gym.core import InputError
from rsma_gym.core.recipe import Recipe

UNKNOWN, SEED = "unknown", "seed"


@dataclass(frozen=True, eq=False)
class Experience:
    """What an agent has trained on. A trained agent's factory has this as its attribute `experience`."""

    steps: int
    arguments: Sequence[Mapping[str, Any]] = field(default_factory=list)
    """Those of each env that it trained on, as far as is known."""
    recorded: Mapping[str, np.ndarray] | None = None
    """The marks of the recorded data that those envs played, by kind. None if that is not known."""
    seeds: range = range(0)
    """The ordinary seeds that it trained on, as a model does that is given a bare env."""
    changes: Sequence[str] = ()
    """What else was changed when its training was resumed, such as "gamma=0.5 from step 2,048"."""

    @classmethod
    def of(cls, steps: int, recipes: Sequence[Recipe], seeds: range = range(0)) -> Self:
        """The experience of envs with these recipes. Where scenarios were varied, `scenario_seed` is left out."""
        arguments = [
            {name: value for name, value in each.arguments.items() if name != "scenario_seed" or each.varied is None}
            for each in recipes
            if each.arguments is not None
        ]
        return cls(steps, arguments, _united(each.recorded for each in recipes if each.recorded is not None), seeds)

    def then(self, later: Self) -> Self:
        """The experience of an agent that had this one, and then went on to `later`."""
        return type(self)(
            steps=max(self.steps, later.steps),
            arguments=[*self.arguments, *(each for each in later.arguments if each not in self.arguments)],
            recorded=_united(each.recorded for each in (self, later) if each.recorded is not None),
            seeds=self.seeds or later.seeds,
            changes=tuple(dict.fromkeys([*self.changes, *later.changes])),
        )

    def met(self, seed: int, pieces: Mapping[str, np.ndarray]) -> list[str]:
        """What it has trained on of the episode that has this seed and plays these pieces."""
        if self.recorded is None:
            return [UNKNOWN] if pieces else []
        kinds = [kind for kind, marks in pieces.items() if np.isin(marks, self.recorded.get(kind, marks[:0])).any()]
        return kinds + [SEED] * (seed in self.seeds)

    def refuse_test(self, env: rsma_gym.AnyEnv) -> None:
        """Raise an error if `env` plays as a held-out test what was trained on."""
        simulator = simulators(env)[0]
        for kind in simulator.recipe.held_out:
            marks = simulator.recorded[kind].marks
            if n_met := np.isin(marks, (self.recorded or {}).get(kind, marks[:0])).sum():
                elsewhere = ", ".join(self.differences(env))
                raise InputError(
                    f"this model trained on {n_met} of the {len(marks)} {kind}s of the test part, so that is no test; "
                    f"test on what its training held out{f' (it had {elsewhere})' * bool(elsewhere)}, or train it again"
                )

    def other_arguments(self, env: rsma_gym.AnyEnv) -> dict[str, list[Any]]:
        """For each argument that its training had otherwise than `env`, the distinct values that it had."""
        found = {}
        for name, value in (simulators(env)[0].recipe.arguments or {}).items():
            values = [each[name] for each in self.arguments if name in each]
            if any(each != value for each in values):
                found[name] = list({str(each): each for each in values}.values())
        return found

    def differences(self, env: rsma_gym.AnyEnv) -> list[str]:
        """Those arguments as `name=value`, and then its `changes`. Tables print these under a model's results."""
        others = self.other_arguments(env)
        return [*(f"{name}={' and '.join(map(str, values))}" for name, values in others.items()), *self.changes]


def plays_test_part(env: rsma_gym.AnyEnv) -> bool:
    """Whether `env` plays recordings that are held out as a test."""
    return bool(simulators(env)[0].recipe.held_out)


def _united(all_marks: Iterable[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray] | None:
    """The marks of each kind that any of these has. None if there are no marks to unite."""
    united: dict[str, np.ndarray] | None = None
    for marks in all_marks:
        united = united or {}
        for kind, each in marks.items():
            united[kind] = np.union1d(united.get(kind, each), each)
    return united
