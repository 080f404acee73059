"""The other unit of work: one run of a learner, validated as it goes."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rsma_agents.core.catalogue import Factory
from rsma_agents.core.course import Course
from rsma_agents.core.experience import Experience
from rsma_agents.core.learner import Learner
from rsma_agents.experiments.planning.setups import Registration, Setup
from rsma_agents.experiments.running.validation import Validation, merit
from rsma_agents.experiments.running.work import Failure, failure, require_files


class Learned(NamedTuple):
    """What a training gives. An agent that was only validated has nothing but its one point of a `curve`."""

    curve: list[dict[str, float]]
    """For each validation the `step`, the metrics, and whether it is the one whose model was `kept`."""
    model: bytes = b""
    untrained: bytes = b""
    """Empty if the learner reported no agent at step 0."""
    steps: int = 0
    seconds: float = 0.0
    """Of the processor, for training and validation together."""

    def factory(self, learner: Learner) -> Factory:
        """The agent to score."""
        untrained = Factory(learner.load(self.untrained)) if self.untrained else None
        return Factory(learner.load(self.model), untrained=untrained)


class StopTraining(BaseException):
    """Raised by a `Trainer`'s watcher to end the training at this step."""


class Trainer:
    """Trains a learner, validates what it reports, and keeps the best. `watch` is called at every report."""

    def __init__(
        self, learner: Learner, setups: Sequence[Setup], course: Course, watch: Callable[[int], None] = lambda _: None
    ) -> None:
        self._learner, self._course, self._watch = learner, replace(course, listen=self._listen), watch
        self._validation = Validation(setups, course.vary_scenario)
        self.curve: list[dict[str, float]] = []
        self.latest: Any = None
        """The agent as it was last reported."""
        self.step = course.first_step
        self._saved: dict[float, bytes] = {}

    def train(self, seed: int, experience: Experience) -> Learned:
        """The steps of `experience` are filled in."""
        began, course = time.process_time(), self._course
        with _one_torch_thread():
            try:
                self.latest = self._learner.train(course, seed)
                self.step = max(self.step, course.first_step + course.steps)
            except StopTraining:
                pass
            self.validate(self.step, self._learner.save(self.latest))
        # Of equally good ones the later is kept.
        best = max((point for point in reversed(self.curve) if point["step"] in self._saved), key=merit)
        curve = [point | {"kept": point is best} for point in self.curve]
        model = self._learner.finished(self._saved[best["step"]], replace(experience, steps=self.step))
        return Learned(curve, model, self._saved.get(0, b""), self.step, time.process_time() - began)

    def validate(self, step: int, saved: bytes) -> None:
        """What is validated is the copy that would be kept."""
        point = {"step": step} | self._validation.check(Factory(self._learner.load(saved)))
        self.curve = sorted([*(each for each in self.curve if each["step"] != step), point], key=lambda p: p["step"])
        self._saved[step] = saved

    def _listen(self, step: int, agent: Any, due: bool) -> None:
        self.step, self.latest = step, agent
        if due:
            self.validate(step, self._learner.save(agent))
        self._watch(step)


@dataclass(frozen=True, kw_only=True)
class TrainingTask:
    """A training as its worker gets it. An `agent` that is no learner is only validated."""

    label: str
    agent: Learner | Factory
    seed: int | None
    setups: Sequence[Setup]
    vary_scenario: bool
    course: Course | None
    experience: Experience
    keep_going: bool
    registration: Registration = field(default_factory=Registration)
    files: Mapping[str, str] = field(default_factory=dict)

    def run(self) -> Learned | Failure:
        """A learner is copied, so that its runs share nothing."""
        try:
            require_files(self.files)
            if isinstance(self.agent, Factory):
                return Learned([Validation(self.setups, self.vary_scenario).check(self.agent)])
            assert self.course is not None and self.seed is not None
            return Trainer(deepcopy(self.agent), self.setups, self.course).train(self.seed, self.experience)
        except (Exception, SystemExit) as error:
            return failure(self.label, None, error, self.keep_going)._replace(run=self.seed)


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """These networks are too small to gain from more, and results would depend on their number."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
