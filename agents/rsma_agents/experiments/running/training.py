"""The other unit of work: one training of a learner, validated as it goes."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rsma_agents.core.catalogue import Factory
from rsma_agents.core.course import Course
from rsma_agents.core.experience import Experience
from rsma_agents.core.generators import seeded_generators
from rsma_agents.core.learner import DivergedError, Learner
from rsma_agents.experiments.planning.setups import Registration, Setup
from rsma_agents.experiments.running.validation import Validation, merit
from rsma_agents.experiments.running.work import Failure, failure, require_files
from rsma_gym.core.seeding import FIRST_VALIDATION_SEED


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
    """Trains a learner, validates what it reports, and keeps the best.

    Args:
        experience: What the agent will have trained on. Its steps are filled in.
        after_report: Called each time that the learner has reported.
        after_validation: Called each time that the agent as it is now has been validated.
    """

    def __init__(
        self,
        learner: Learner,
        setups: Sequence[Setup],
        course: Course,
        experience: Experience,
        after_report: Callable[[], None] = lambda: None,
        after_validation: Callable[[], None] = lambda: None,
    ) -> None:
        self._learner, self._course, self._experience = learner, replace(course, listen=self._listen), experience
        self._after_report, self._after_validation = after_report, after_validation
        self._validation = Validation(setups, course.vary_scenario)
        self.curve: list[dict[str, float]] = []
        self.latest: Any = None
        """The agent as it was last reported."""
        self.step = course.first_step
        self.ended = False
        """Whether the training has come to its end, and was not stopped before."""
        self._saved: dict[float, bytes] = {}
        self._began = time.process_time()

    def train(self, seed: int) -> Learned:
        """Train with the process's generators seeded, and give them back as they were."""
        course = self._course
        # The generators come first, since they make other threads wait, and torch's threads belong to all of them.
        with seeded_generators(seed), _one_torch_thread():
            with suppress(StopTraining):
                self.latest = self._learner.train(course, seed)
                # A learner that stepped none of the envs drew its samples in some other way, and gets its whole length.
                taken = course.steps_taken or course.steps
                self.step, self.ended = max(self.step, course.first_step + taken), True
            self._validate_latest()
        return self.learned()

    def learned(self) -> Learned:
        """The curve and the best model so far. Of equally good models the later is kept."""
        best = max((point for point in reversed(self.curve) if point["step"] in self._saved), key=merit)
        curve = [point | {"kept": point is best} for point in self.curve]
        model = self._learner.finished(self._saved[best["step"]], replace(self._experience, steps=self.step))
        return Learned(curve, model, self._saved.get(0, b""), self.step, time.process_time() - self._began)

    def validate(self, step: int, saved: bytes) -> None:
        """Score a saved agent, and put it on the curve. What it draws at random does not reach the training."""
        with seeded_generators(FIRST_VALIDATION_SEED), _one_torch_thread():
            point = {"step": step} | self._validation.check(Factory(self._learner.load(saved)))
        others = [each for each in self.curve if each["step"] != step]
        self.curve = sorted([*others, point], key=lambda each: each["step"])
        self._saved[step] = saved

    def _validate_latest(self) -> None:
        self.validate(self.step, self._learner.save(self.latest))
        self._after_validation()

    def _listen(self, step: int, agent: Any, due: bool) -> None:
        self.step, self.latest = step, agent
        if due:
            self._validate_latest()
        self._after_report()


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
        """Train, and give the result or the failure. The learner is copied, so that its trainings share nothing."""
        try:
            require_files(self.files)
            if isinstance(self.agent, Factory):
                return Learned([Validation(self.setups, self.vary_scenario).check(self.agent)])
            assert self.course is not None and self.seed is not None
            return Trainer(deepcopy(self.agent), self.setups, self.course, self.experience).train(self.seed)
        except DivergedError as error:  # its one line says all, so it needs no traceback
            return failure(self.label, None, error, self.keep_going)._replace(run=self.seed, trace="")
        except (Exception, SystemExit) as error:
            return failure(self.label, None, error, self.keep_going)._replace(run=self.seed)


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Limit torch to one thread. These networks gain nothing from more, and results would depend on their number."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
