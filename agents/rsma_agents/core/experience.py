"""What a trained agent met in its training, to be held against the episodes that it is scored on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

import rsma_gym
from rsma_gym.access import simulators
from rsma_gym.core import InputError

Recipe = Mapping[str, Any]
"""What an env's observation space carries; see `rsma_gym.Simulator`."""
UNKNOWN, SEED = "unknown", "seed"


@dataclass(frozen=True, eq=False)
class Experience:
    """A trained agent's factory has this as its attribute `experience`."""

    steps: int
    arguments: Sequence[Mapping[str, Any]] = field(default_factory=list)
    """Those of each env that it trained on, as far as is known."""
    recorded: Mapping[str, np.ndarray] | None = None
    """The marks of the recorded data that those envs played, by kind. None if that is not known."""
    seeds: range = range(0)
    """The ordinary seeds that it trained on, as a model does that is given a bare env."""

    @classmethod
    def of(cls, steps: int, recipes: Sequence[Recipe], seeds: range = range(0)) -> Self:
        """From the recipes of the envs that it trained on. A scenario that was varied is no argument."""
        known = [recipe for recipe in recipes if "recorded" in recipe]
        marks: dict[str, np.ndarray] = {}
        for recipe in known:
            for kind, each in recipe["recorded"].items():
                marks[kind] = np.union1d(marks.get(kind, each), each)
        arguments = [
            {
                name: value
                for name, value in each["arguments"].items()
                if name != "scenario_seed" or "varied" not in each
            }
            for each in known
        ]
        return cls(steps, arguments, marks if known else None, seeds)

    def met(self, seed: int, pieces: Mapping[str, np.ndarray]) -> list[str]:
        """What it has trained on of the episode that has this seed and plays these pieces."""
        if self.recorded is None:
            return [UNKNOWN] if pieces else []
        kinds = [kind for kind, marks in pieces.items() if np.isin(marks, self.recorded.get(kind, marks[:0])).any()]
        return kinds + [SEED] * (seed in self.seeds)

    def refuse_test(self, env: rsma_gym.AnyEnv) -> None:
        """Raise an error if `env` plays as a held-out test what was trained on."""
        recipe = simulators(env)[0].observation_space.recipe
        for kind in recipe["held_out"]:
            marks = recipe["recorded"][kind]
            if n_met := np.isin(marks, (self.recorded or {}).get(kind, marks[:0])).sum():
                elsewhere = ", ".join(self.differences(env))
                raise InputError(
                    f"this model trained on {n_met} of the {len(marks)} {kind}s of the test part, so that is no test; "
                    f"test on what its training held out{f' (it had {elsewhere})' * bool(elsewhere)}, or train it again"
                )

    def differences(self, env: rsma_gym.AnyEnv) -> list[str]:
        """`name=value` for each argument that its training had otherwise than `env`."""
        found = []
        for name, value in simulators(env)[0].observation_space.recipe["arguments"].items():
            values = [each[name] for each in self.arguments if name in each]
            if any(each != value for each in values):
                found.append(f"{name}={' and '.join(dict.fromkeys(map(str, values)))}")
        return found
