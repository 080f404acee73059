"""`rsma-gym train`: Stable-Baselines3 with settings that learn."""

import signal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import rsma_gym
from rsma_gym.sb3 import PowerMultiplier, make_vec_env  # before SB3 itself: it says what to install

# isort: split
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.callbacks import BaseCallback

from rsma_agents.core.catalogue import suite_named
from rsma_agents.experiments import storage
from rsma_agents.experiments.plots import line_figure, save_figure
from rsma_agents.experiments.scoring import find_spec, make_env
from rsma_agents.experiments.workers import progress_bar
from rsma_gym.core import checks
from rsma_gym.registry import parallel_family

ALGORITHMS: dict[str, Any] = {"ppo": sb3.PPO, "sac": sb3.SAC, "dqn": sb3.DQN}
_SEATS = 4
_CURVE_POINTS = 100


def build(env_id: str, algo: str, env_kwargs: dict[str, Any], seed: int) -> tuple[Any, list[BaseCallback]]:
    """An untrained model with the shipped settings, and the callbacks that its `learn` needs."""
    algo = checks.choice("algo", algo.lower(), ALGORITHMS)
    if family := parallel_family(env_id):
        seats = _SEATS
    else:
        spec = find_spec(env_id)
        env_id, family, seats = spec.id, rsma_gym.family(make_env(spec, env_kwargs)), 1
    shipped = suite_named(family.name).training
    if algo not in shipped:
        raise ValueError(f"{algo} needs discrete actions, and those of {env_id} are continuous; use --algo ppo or sac")
    settings = shipped[algo]
    venv = make_vec_env(env_id, settings.n_envs // seats, seed, env_kwargs, **settings.wrapping)
    model = ALGORITHMS[algo](settings.policy, venv, seed=seed, device="cpu", **settings.model)
    return model, [PowerMultiplier()] if family.constraint else []


def train(
    env_id: str, algo: str, steps: int, out: Path, env_kwargs: dict[str, Any], seed: int = 0, overwrite: bool = False
) -> bool:
    """Save a model to `out`, with its learning curve beside it. Returns False if Ctrl-C cut the training short."""
    torch.set_num_threads(1)  # these networks are too small to gain from more, and results would depend on it
    model, callbacks = build(env_id, algo, env_kwargs, seed)
    table_path, figure_path = (out.with_name(f"{out.stem}-curve{suffix}") for suffix in (".csv", ".png"))
    storage.claim([out, table_path, figure_path], overwrite)

    with progress_bar() as bar:
        watcher = _Watcher(bar, steps, f"{algo} on {env_id}")
        # Stopping between steps, not wherever the signal lands, leaves no update half made.
        previous = signal.signal(signal.SIGINT, watcher.interrupt)
        try:
            model.learn(steps, callback=[*callbacks, watcher])
            with storage.atomic(out) as scratch, scratch.open("wb") as file:
                model.save(file)
        finally:
            signal.signal(signal.SIGINT, previous)

    curve = pd.DataFrame(watcher.points, columns=["step", "reward", "cost"])
    storage.write_csv(table_path, curve)
    y_label = rsma_gym.family(model.env).reward.heading
    lines = {algo: (curve["step"], curve["reward"], 0 * curve["reward"])}
    save_figure(line_figure(lines, "training step", f"{y_label}, while exploring", title=env_id), figure_path)
    print(f"Saved {out} after {model.num_timesteps:,} steps, and its learning curve in {figure_path}.")
    return not watcher.interrupted


class _Watcher(BaseCallback):
    """Moves the bar, records the env's own reward and cost per slot, and stops the training on request."""

    def __init__(self, bar: Any, steps: int, title: str) -> None:
        super().__init__()
        self._bar, self._task, self._title = bar, bar.add_task(title, total=steps), title
        self._steps = steps
        self._slots: list[tuple[float, float]] = []
        self.points: list[tuple[float, ...]] = []
        self.interrupted = False

    def interrupt(self, *_: Any) -> None:
        self.interrupted = True

    def _on_step(self) -> bool:
        self._slots += [(info["true_reward"], info["cost"]) for info in self.locals["infos"] if "cost" in info]
        if self.num_timesteps * _CURVE_POINTS >= self._steps * (len(self.points) + 1) or self.interrupted:
            self._record()
        return not self.interrupted

    def _record(self) -> None:
        if self._slots:
            self.points.append((self.num_timesteps, *np.mean(self._slots, axis=0)))
            self._slots.clear()
            description = f"{self._title}: reward {self.points[-1][1]:.3f}"
            self._bar.update(self._task, completed=min(self.num_timesteps, self._steps), description=description)
