"""`rsma-gym train`: trainings with a progress bar, each saved with its learning curve and the means to go on."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import rsma_gym
from rsma_agents.core.catalogue import find_learner, learner_names
from rsma_agents.core.experience import Experience, plays_test_part
from rsma_agents.core.learner import DivergedError
from rsma_agents.core.parsing import as_typed
from rsma_agents.experiments.commands.agenda import Agenda, Item, new_agenda, resumed_agenda, split_name
from rsma_agents.experiments.output.learning import save_curves
from rsma_agents.experiments.output.plots import figure_files
from rsma_agents.experiments.planning.scenarios import Scenario
from rsma_agents.experiments.planning.setups import Setup, places
from rsma_agents.experiments.planning.trainings import Syllabus, mixture
from rsma_agents.experiments.provenance.code import Snapshot
from rsma_agents.experiments.results.learning import learning_table
from rsma_agents.experiments.running.progress import progress_bar
from rsma_agents.experiments.running.training import Learned, StopTraining, Trainer
from rsma_agents.experiments.saved import files, states
from rsma_agents.experiments.saved.states import Curve, Request, State
from rsma_gym.core import InputError, checks
from rsma_gym.core.checks import MissingExtraError
from rsma_gym.core.seeding import SEEDS_PER_SITTING
from rsma_gym.core.values import shown

_HANG_UP = getattr(signal, "SIGHUP", None)  # which Windows lacks
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, *filter(None, [_HANG_UP]))
_BAR_UPDATES = 200
_DEFAULTS = {"runs": 1, "seed": 0}


def train_into(
    out: Path, asked: Request, *, tensorboard: Path | None = None, resume: bool = False, overwrite: bool = False
) -> int | None:
    """Save a model to `out`, or one for each of `runs` beside it. Returns the signal that cut it short, if one did."""
    if resume:
        agenda = resumed_agenda(out, asked)
        method = _Method(agenda.request)
        print(f"Going on to step {agenda.end:,} of: {agenda.request}", file=sys.stderr)
    else:
        request = replace(asked, algo=asked.algo or "ppo", arguments=_DEFAULTS | dict(asked.arguments))
        method = _Method(request)
        agenda = new_agenda(out, request, method.syllabus.course(method.learner, 0).steps, method.learner.suffix)

    with ExitStack() as held:
        sittings = [_Sitting(method, agenda, item, tensorboard) for item in agenda.items]
        for sitting, item in zip(sittings, agenda.items, strict=True):  # so that a mistake shows before any progress
            held.enter_context(files.reserve(sitting.files, overwrite or item.earlier is not None))
        sittings[0].try_learner()
        stop = held.enter_context(_StopSignals())
        for sitting in sittings:
            sitting.run(stop)
            if stop.received:
                break
    return stop.received


class _Method:
    """The learner and the envs that a request names."""

    def __init__(self, request: Request) -> None:
        setup = Setup.find(request.env_id, request.env_kwargs)
        env = setup.make()
        family = rsma_gym.family(env)
        learner = find_learner(request.algo, family.name, **request.arguments)
        if learner is None:
            suggestion = checks.suggestion(request.algo, learner_names(family.name))
            raise InputError(f"--algo {request.algo} is no learner; {suggestion}, or name your own")
        self.learner: Any = learner
        self.setups = mixture(setup, learner.train_on or {})
        envs = [each.make() for each in self.setups]
        if any(map(plays_test_part, envs)):
            raise InputError("split=test is held out to score models on, so none may train on it; give split=train")
        scenarios = [Scenario(each, {}, made, Snapshot()) for each, made in zip(self.setups, envs, strict=True)]
        self.syllabus = Syllabus(scenarios, request.vary_scenario and family.scenario is not None)
        self.reward_heading = family.reward_of(rsma_gym.problem(places(env)[0])).heading
        self.can_resume = hasattr(learner, "checkpoint")


class _StopSignals:
    """Within a `with` block, notes a signal to stop in `received`, so that the training can end between two steps.

    A second Ctrl-C or SIGTERM ends it at once, for a learner that is slow to report.
    """

    def __init__(self) -> None:
        self.received: int | None = None

    def __enter__(self) -> "_StopSignals":
        ignored = [_HANG_UP] if _HANG_UP and signal.getsignal(_HANG_UP) == signal.SIG_IGN else []  # as under nohup
        self._previous = {each: signal.signal(each, self._note) for each in _STOP_SIGNALS if each not in ignored}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: object) -> None:
        if self.received and number != _HANG_UP:  # a terminal that closes may send several hang-ups
            raise KeyboardInterrupt
        self.received = number


class _Sitting:
    """A training, or the part of it that one command makes. Its files are written anew after every validation."""

    def __init__(self, method: _Method, agenda: Agenda, item: Item, tensorboard: Path | None) -> None:
        self._method, self._agenda, self._item = method, agenda, item
        stem, _ = split_name(item.file, method.learner.suffix)
        self._curve_stem = f"{stem}-curve"
        self._table = item.file.with_name(f"{self._curve_stem}.csv")
        self._plots = [item.file.with_name(name) for name in figure_files([self._curve_stem])]
        self.files = [item.file, states.state_file(item.file), self._table, *self._plots]

        course = method.syllabus.course(method.learner, item.seed)
        done = item.earlier.steps if item.earlier else 0
        self._course = replace(
            course,
            steps=max(agenda.end - done, 1),  # one that stopped in its last rollout still has that update to make
            first_step=done,
            first_seed=course.first_seed + (agenda.earlier_sittings * SEEDS_PER_SITTING if item.earlier else 0),
            log_folder=tensorboard and tensorboard / stem,
        )

    def try_learner(self) -> None:
        """Build the learner's untrained agent, which raises any error that its arguments cause."""
        self._prepare_learner()
        self._method.learner.trial(self._course)

    def run(self, stop: _StopSignals) -> None:
        """Train until the end, or until `stop` has received a signal."""
        method, course, item = self._method, self._course, self._item
        title = f"{self._agenda.request.algo} on {method.setups[0].id}"
        self._prepare_learner()
        with progress_bar() as bar, _validation_log(course.log_folder) as log:
            task = bar.add_task(title, total=course.steps)

            def after_report() -> None:
                done = trainer.step - course.first_step
                if done >= bar.tasks[task].completed + course.steps / _BAR_UPDATES:
                    bar.update(task, completed=done)
                if stop.received:
                    raise StopTraining

            def after_validation() -> None:
                self._write(trainer)
                bar.update(task, description=f"{title}: reward {trainer.curve[-1]['reward']:.3f}")
                log(trainer.curve)

            trainer = Trainer(method.learner, method.setups, course, self._experience(), after_report, after_validation)
            if item.earlier:
                trainer.curve = item.earlier.curve
                trainer.validate(item.earlier.kept_step, item.earlier.kept_model)
            try:
                learned = trainer.train(item.seed)
            except DivergedError as error:
                if trainer.curve:
                    error.add_note(f"The best model until then is {item.file}.")
                raise
            # The plot is saved before the bar ends, which fails on a terminal that has hung up.
            rows = self._rows(learned)
            save_curves(rows, method.reward_heading, method.setups[0].id, item.file.parent, self._curve_stem)
        print(
            f"Saved {item.file}, the model of step {_kept_step(learned):,} of {learned.steps:,}, and its learning "
            f"curve in {self._plots[0]}."
        )

    def _prepare_learner(self) -> None:
        """Tell the learner, which all sittings share, where this one starts."""
        learner, earlier = self._method.learner, self._item.earlier
        if self._method.can_resume:
            from rsma_agents.sb3.checkpoints import Checkpoint  # here, since it needs torch

            learner.resume = Checkpoint(earlier.file) if earlier else None
        elif earlier:
            raise InputError(states.NOT_RESUMABLE)

    def _experience(self) -> Experience:
        """All that the earlier sittings met, and all that this one may."""
        learner, earlier, request = self._method.learner, self._item.earlier, self._agenda.request
        present = self._method.syllabus.experience(0)
        if earlier is None:
            return present
        # An experience lists the arguments of the simulator by itself, but not others such as max_episode_steps.
        was, listed = earlier.request.env_kwargs, present.arguments[0]
        changed = {
            name: value
            for name, value in request.env_kwargs.items()
            if name not in listed and shown(value) != shown(was.get(name))
        }
        if request.env_id != earlier.request.env_id:
            changed["env"] = request.env_id
        changed |= learner.changes()
        notes = [f"{name}={as_typed(value)} from step {earlier.steps:,}" for name, value in changed.items()]
        before = learner.load(earlier.kept_model).experience.then(learner.resume.experience)
        return before.then(replace(present, changes=notes))

    def _write(self, trainer: Trainer) -> None:
        """Write the state, the best model and the curve.

        The state goes first and holds a copy of the best model, so a kill between two of the writes loses nothing.
        """
        agenda, item, learned = self._agenda, self._item, trainer.learned()
        state_file = states.state_file(item.file)
        if self._method.can_resume:
            state = State(
                request=agenda.request,
                command=agenda.command,
                seed=item.seed,
                sittings=agenda.earlier_sittings + 1,
                steps=trainer.step,
                end=agenda.end,
                ended=trainer.ended,
                curve=trainer.curve,
                kept_step=_kept_step(learned),
                kept_model=learned.model,
                file=state_file,
            )
            content = states.packed(state, self._method.learner.checkpoint(trainer.latest))
            files.write_files(item.file.parent, {state_file.name: content})
        else:
            state_file.unlink(missing_ok=True)  # that of a model which this one replaces
        files.write_files(item.file.parent, {item.file.name: learned.model})
        files.write_csv(self._table, learning_table(self._rows(learned)).drop(columns=["agent", "run"]))
        for outdated in self._plots:  # they are drawn only at the end, which takes a second
            outdated.unlink(missing_ok=True)

    def _rows(self, learned: Learned) -> list[dict[str, Any]]:
        return [{"agent": self._agenda.request.algo, "run": self._item.seed} | point for point in learned.curve]


def _kept_step(learned: Learned) -> int:
    return next(int(point["step"]) for point in learned.curve if point["kept"])


@contextmanager
def _validation_log(folder: Path | None) -> Iterator[Callable[[Curve], None]]:
    """Gives a function that writes for TensorBoard those points of a curve that it has not written yet."""
    if folder is None:
        yield lambda curve: None
        return
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError as error:
        raise MissingExtraError("--tensorboard needs torch and TensorBoard; run: pip install tensorboard") from error
    written: set[float] = set()

    def log(curve: Curve) -> None:
        for point in (each for each in curve if each["step"] not in written):
            written.add(point["step"])
            for key in point.keys() - {"step"}:
                writer.add_scalar(f"validation/{key}", point[key], point["step"])

    with _no_thread_reports_full_disk(), SummaryWriter(folder) as writer:
        yield log


@contextmanager
def _no_thread_reports_full_disk() -> Iterator[None]:
    """Keep TensorBoard's writing thread from printing that error. Its next call raises it in this thread too."""
    usual = threading.excepthook

    def unless_full_disk(failure: threading.ExceptHookArgs) -> None:
        if not (failure.exc_value and files.is_out_of_space(failure.exc_value)):
            usual(failure)

    threading.excepthook = unless_full_disk
    try:
        yield
    finally:
        threading.excepthook = usual
