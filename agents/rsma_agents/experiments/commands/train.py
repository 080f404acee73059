"""`rsma-gym train`: training with a progress bar, and saving the model with its learning curve."""

import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.progress import Progress

import rsma_gym
from rsma_agents.sb3.training import build, shipped_settings  # before SB3 itself: it says what to install

# isort: split
import torch
from stable_baselines3.common.callbacks import BaseCallback

from rsma_agents.experiments.output.plots import Labels, figure_files, mean_figure, save_plot
from rsma_agents.experiments.planning.setups import Setup, places
from rsma_agents.experiments.running.progress import progress_bar
from rsma_agents.experiments.saved import files
from rsma_gym.registry import family_named
from rsma_gym.wrappers.infos import INTERIM

_CURVE_POINTS = 100
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def train_into(
    env_id: str,
    algo: str,
    steps: int | None,
    out: Path,
    env_kwargs: Mapping[str, Any],
    seed: int = 0,
    overwrite: bool = False,
    vary_scenario: bool = False,
) -> int | None:
    """Save a model to `out`, with its learning curve beside it. Returns the signal that cut it short, if one did."""
    torch.set_num_threads(1)  # these networks are too small to gain from more, and results would depend on it
    setup = Setup.find(env_id, env_kwargs)
    problem = rsma_gym.problem(places(setup.make())[0])  # refuses the arguments that every command refuses
    if setup.parallel:
        env_kwargs = {name: value for name, value in env_kwargs.items() if name != "max_episode_steps"}
        env_kwargs["max_cycles"] = setup.step_limit
    model, callbacks = build(setup.id, algo, env_kwargs, seed, vary_scenario)
    family = family_named(problem.kind)
    steps = steps or shipped_settings(family.name, algo.lower(), vary_scenario).steps
    stem = f"{out.stem}-curve"
    table_path, *figure_paths = (out.with_name(name) for name in (f"{stem}.csv", *figure_files([stem])))
    watcher = _Watcher(progress_bar(), steps, f"{algo} on {env_id}", family.series)

    with files.reserve([out, table_path, *figure_paths], overwrite), watcher.catching_signals():
        with watcher.bar:
            model.learn(steps, callback=[*callbacks, watcher])
        with files.atomic(out) as scratch, scratch.open("wb") as file:
            model.save(file)
        curve = pd.DataFrame(watcher.points, columns=["step", "reward", *family.series])
        files.write_csv(table_path, curve)
        y_label = f"{family.reward_of(problem).heading}, while exploring"
        line = pd.DataFrame({"mean": curve.set_index("step")["reward"], "ci95": 0.0})
        save_plot(mean_figure({algo: line}, Labels("training step", y_label, env_id)), out.parent, stem)
    print(f"Saved {out} after {model.num_timesteps:,} steps, and its learning curve in {figure_paths[0]}.")
    return watcher.stopped_by


class _Watcher(BaseCallback):
    """Moves the bar, records the env's own reward and the family's series, and stops the training on a signal."""

    def __init__(self, bar: Progress, steps: int, title: str, series: tuple[str, ...]) -> None:
        super().__init__()
        self.bar, self._task, self._title = bar, bar.add_task(title, total=steps), title
        self._steps, self._series = steps, series
        self._rows: list[list[float]] = []
        self.points: list[tuple[float, ...]] = []
        self.stopped_by: int | None = None

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Stopping between steps, not wherever a signal lands, leaves no update half made and no file unwritten."""
        previous = [signal.signal(number, self._stop) for number in _STOP_SIGNALS]
        try:
            yield
        finally:
            for number, handler in zip(_STOP_SIGNALS, previous, strict=True):
                signal.signal(number, handler)

    def _stop(self, number: int, _: object) -> None:
        self.stopped_by = number

    def _on_step(self) -> bool:
        for info, reward in zip(self.locals["infos"], self.locals["rewards"], strict=True):
            if INTERIM not in info:
                self._rows.append([info.get("true_reward", reward), *map(info.__getitem__, self._series)])
        if self.num_timesteps * _CURVE_POINTS >= self._steps * (len(self.points) + 1) or self.stopped_by:
            self._record()
        return not self.stopped_by

    def _record(self) -> None:
        if self._rows:
            self.points.append((self.num_timesteps, *np.mean(self._rows, axis=0)))
            self._rows.clear()
            description = f"{self._title}: reward {self.points[-1][1]:.3f}"
            self.bar.update(self._task, completed=min(self.num_timesteps, self._steps), description=description)
