"""What a learner trains on, given the scenario that it is scored on."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rsma_agents.core.course import Course
from rsma_agents.core.experience import Experience
from rsma_agents.core.learner import Learner
from rsma_agents.experiments.planning.entrants import Entrant
from rsma_agents.experiments.planning.scenarios import Scenario
from rsma_agents.experiments.planning.setups import Setup
from rsma_agents.experiments.provenance.arguments import fingerprint
from rsma_gym.core import InputError
from rsma_gym.core.seeding import training_seed

_PART_ARGUMENTS = ("split", "channel_slots")


@dataclass(frozen=True, eq=False)
class Syllabus:
    """The envs of a training. They also give its validation episodes."""

    scenarios: Sequence[Scenario]
    vary_scenario: bool

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that decides its episodes."""
        return {"envs": [each.settings for each in self.scenarios], "vary_scenario": self.vary_scenario}

    @cached_property
    def key(self) -> str:
        """Equal for equal syllabuses."""
        return fingerprint(self.settings)

    def experience(self, steps: int) -> Experience:
        """What an agent meets that trains here."""
        varied = () if self.vary_scenario else None
        return Experience.of(steps, [replace(each.recipe, varied=varied) for each in self.scenarios])

    def course(self, learner: Learner, seed: int) -> Course:
        """What the learner is given for the run with this seed."""
        course = Course(
            steps=0,
            family=self.scenarios[0].family.name,
            vary_scenario=self.vary_scenario,
            sources=[each.setup.source for each in self.scenarios],
            first_seed=training_seed(seed),
        )
        return replace(course, steps=learner.steps_on(course))


@dataclass(frozen=True, eq=False)
class PlannedTraining:
    """One run of a learner. For an entrant that is no learner, it is only the validation that gives its line."""

    name: str
    """The entrant's label, with any swept arguments that tell its trainings apart."""
    entrant: Entrant
    syllabus: Syllabus
    header: Mapping[str, Any]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that decides its result. Its envs stand for `train_on`, however that was written."""
        agent = self.entrant.settings
        arguments = {name: value for name, value in agent["arguments"].items() if name != "train_on"}
        return {**self.header, **self.syllabus.settings, "agent": agent | {"arguments": arguments}}

    @cached_property
    def key(self) -> str:
        """What a store files it under."""
        return fingerprint(self.settings)


def mixture(setup: Setup, train_on: Mapping[str, Any]) -> list[Setup]:
    """A setup for each combination of the values of `train_on`, in which a list holds alternatives."""
    listed = {name: value if isinstance(value, list) else [value] for name, value in train_on.items()}
    if empty := [name for name, values in listed.items() if not values]:
        raise InputError(f"train_on gives {empty[0]} an empty list; give a value, or several to mix")
    return [setup.given(**dict(zip(listed, values, strict=True))) for values in itertools.product(*listed.values())]


def training_part(scenario: Scenario, train_on: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that keep a training away from the recordings that `scenario` scores."""
    if not scenario.recipe.recorded:
        return {}
    if scenario.arguments.get("split") == "test":
        return {"split": "train"}
    slots: Any = scenario.arguments.get("channel_slots")
    start, stop = (0, None) if slots is None else slots
    is_told = train_on.keys() & {*scenario.family.file_arguments, *_PART_ARGUMENTS}
    if is_told:
        return {"channel_slots": None} if start or stop else {}
    if start or stop:
        return {"channel_slots": (0, start) if start else (stop, None)}
    remedy = "channel_slots=START,STOP" if "channel slot" in scenario.recipe.recorded else "split=test"
    raise InputError(
        "a learner would be scored on the recordings that it trains on; hold a part out for the test with "
        f"{remedy}, or say with train_on what it is to train on"
    )
