"""`rsma-gym train`: one training with a progress bar, saved with its learning curve and the means to go on."""

import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import rsma_gym
from rsma_agents.core.catalogue import LEARNERS, find_learner
from rsma_agents.core.course import Course
from rsma_agents.core.learner import Learner
from rsma_agents.core.parsing import parse_agent
from rsma_agents.experiments.output.learning import save_curves
from rsma_agents.experiments.output.plots import figure_files
from rsma_agents.experiments.planning.scenarios import Scenario
from rsma_agents.experiments.planning.setups import Setup, places
from rsma_agents.experiments.planning.trainings import Syllabus, mixture
from rsma_agents.experiments.provenance.code import Snapshot
from rsma_agents.experiments.results.learning import learning_table
from rsma_agents.experiments.running.progress import progress_bar
from rsma_agents.experiments.running.training import StopTraining, Trainer
from rsma_agents.experiments.saved import files
from rsma_agents.sb3.files import Checkpoint
from rsma_gym.core import InputError, checks
from rsma_gym.core.checks import MissingExtraError
from rsma_gym.core.seeding import SEEDS_PER_SITTING

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_BAR_UPDATES = 200


class Options(NamedTuple):
    """Those of the command."""

    steps: int | None = None
    seed: int = 0
    vary_scenario: bool = False
    tensorboard: Path | None = None
    resume: bool = False
    overwrite: bool = False


def train_into(out: Path, env_id: str, env_kwargs: Mapping[str, Any], algo: str, options: Options) -> int | None:
    """Save a model to `out`, or one for each of `runs` beside it. Returns the signal that cut it short, if one did."""
    setup = Setup.find(env_id, env_kwargs)
    env = setup.make()
    name, typed = parse_agent(algo)
    given = {"runs": 1, "seed": options.seed} | ({"steps": options.steps} if options.steps else {}) | typed
    learner = find_learner(name if ":" in name else name.lower(), rsma_gym.family(env).name, **given)
    if learner is None:
        raise InputError(f"--algo {name} is no learner; {checks.suggestion(name, LEARNERS)}, or name your own")
    scenarios = [Scenario(each, {}, each.make(), Snapshot()) for each in mixture(setup, learner.train_on or {})]
    syllabus = Syllabus(scenarios, options.vary_scenario)
    reward = rsma_gym.family(env).reward_of(rsma_gym.problem(places(env)[0])).heading
    learner.trial(syllabus.course(learner, learner.seed))  # so that a mistake shows before any progress does
    for seed in range(learner.seed, learner.seed + learner.runs):
        file = out.with_stem(f"{out.stem}-{seed}") if learner.runs > 1 else out
        if stopped_by := _Sitting(learner, syllabus, seed, file, options).run(name, reward):
            return stopped_by
    return None


class _Sitting:
    """A training, or the part of it until it is stopped."""

    def __init__(self, learner: Learner, syllabus: Syllabus, seed: int, out: Path, options: Options) -> None:
        self._learner, self._syllabus, self._seed, self._out, self._options = learner, syllabus, seed, out, options
        self._state_file, self._stem = out.with_suffix(".resume"), f"{out.stem}-curve"
        self._notes: dict[str, Any] = {"sittings": 0, "curve": []}
        self._stopped_by: int | None = None

    def run(self, name: str, reward: str) -> int | None:
        out, options, env_id = self._out, self._options, self._syllabus.scenarios[0].setup.id
        beside = [out.with_name(each) for each in (f"{self._stem}.csv", *figure_files([self._stem]))]
        with (
            files.reserve([out, self._state_file, *beside], options.overwrite or options.resume),
            self._catching_signals(),
        ):
            course = self._course()
            with progress_bar() as bar, _validation_log(course.log_folder) as log:
                task = bar.add_task(f"{name} on {env_id}", total=course.steps)

                def watch(step: int) -> None:
                    if step - course.first_step >= bar.tasks[task].completed + course.steps / _BAR_UPDATES:
                        last = f": reward {trainer.curve[-1]['reward']:.3f}" if trainer.curve else ""
                        bar.update(task, completed=step - course.first_step, description=f"{name} on {env_id}{last}")
                        log(trainer.curve)
                    if self._stopped_by:
                        raise StopTraining

                trainer = Trainer(self._learner, [each.setup for each in self._syllabus.scenarios], course, watch)
                if options.resume:
                    trainer.curve = self._notes["curve"]
                    trainer.validate(self._notes.get("kept", course.first_step), out.read_bytes())
                learned = trainer.train(self._seed + self._notes["sittings"], self._syllabus.experience(0))
                log(trainer.curve)
            kept = next(point["step"] for point in learned.curve if point["kept"])
            contents = {out.name: learned.model}
            if checkpoint := getattr(self._learner, "checkpoint", None):
                notes = {"sittings": self._notes["sittings"] + 1, "curve": trainer.curve, "kept": kept}
                notes |= {"seed": self._seed, "end": course.first_step + course.steps}
                contents[self._state_file.name] = checkpoint(trainer.latest, notes)
            files.write_files(out.parent, contents)
            rows = [{"agent": name, "run": self._seed} | point for point in learned.curve]
            files.write_csv(beside[0], learning_table(rows).drop(columns=["agent", "run"]))
            save_curves(rows, reward, env_id, out.parent, self._stem)
        print(f"Saved {out}, the model of step {kept:,} of {learned.steps:,}, and its learning curve in {beside[1]}.")
        return self._stopped_by

    def _course(self) -> Course:
        """A training that was stopped goes on to its end, and one that had ended gets as many steps again."""
        folder = self._options.tensorboard and self._options.tensorboard / self._out.stem
        if not self._options.resume:
            return replace(self._syllabus.course(self._learner, self._seed), log_folder=folder)
        if not hasattr(self._learner, "resume"):
            raise InputError("--resume needs an algorithm of Stable-Baselines3, whose whole state can be saved")
        self._learner.resume = last = Checkpoint(self._state_file if self._state_file.is_file() else self._out)
        self._notes |= last.notes
        self._seed = self._notes.get("seed", self._seed)
        self._notes["sittings"] = max(self._notes["sittings"], 1)
        course, left = self._syllabus.course(self._learner, self._seed), self._notes.get("end", 0) - last.steps
        return replace(
            course,
            steps=left if left > 0 else course.steps,
            first_step=last.steps,
            first_seed=course.first_seed + self._notes["sittings"] * SEEDS_PER_SITTING,
            log_folder=folder,
        )

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        """Stopping between steps, not wherever a signal lands, leaves no update half made and no file unwritten."""
        previous = [signal.signal(number, self._stop) for number in _STOP_SIGNALS]
        try:
            yield
        finally:
            for number, handler in zip(_STOP_SIGNALS, previous, strict=True):
                signal.signal(number, handler)

    def _stop(self, number: int, _: object) -> None:
        if self._stopped_by:  # the learner has not reported since the last one
            raise KeyboardInterrupt
        self._stopped_by = number


@contextmanager
def _validation_log(folder: Path | None) -> Iterator[Any]:
    """Gives a function that writes for TensorBoard those points of a curve that it has not written yet."""
    if folder is None:
        yield lambda curve: None
        return
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError as error:
        raise MissingExtraError("--tensorboard needs torch and TensorBoard; run: pip install tensorboard") from error
    written: set[float] = set()

    def log(curve: list[dict[str, float]]) -> None:
        for point in (each for each in curve if each["step"] not in written):
            written.add(point["step"])
            for key in point.keys() - {"step"}:
                writer.add_scalar(f"validation/{key}", point[key], point["step"])

    with SummaryWriter(folder) as writer:
        yield log
