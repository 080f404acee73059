"""The Gymnasium shell around a simulator with one lane."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from rsma_gym import checks
from rsma_gym.arrays import copy_lane
from rsma_gym.simulator import Simulator

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 5}
ONLY_LANE = np.zeros(1, np.int64)


class SingleEnv(gym.Env[Any, Any]):
    metadata = METADATA
    simulator_class: ClassVar[Any]

    def __init__(self, render_mode: str | None = None, **kwargs: Any) -> None:
        self.simulator: Simulator = self.simulator_class(1, **kwargs)
        simulator = self.simulator
        self.observation_space = simulator.observation_space
        self.action_space = simulator.action_space
        self.render_mode = checks.choice("render_mode", render_mode, [None, "rgb_array"])
        self._running = False
        self._painter: Any = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        seed = None if seed is None else checks.integer("seed", seed, 0)
        info = self.simulator.reset(ONLY_LANE, [seed], options or {})
        super().reset(seed=seed)
        self._running = True
        return copy_lane(self.simulator.observation, 0), {key: value[0] for key, value in info.items()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gym.error.ResetNeeded("no episode is running; call reset() before step()")
        simulator = self.simulator
        simulator.step(action, ONLY_LANE, False)
        self._running = running = simulator.elapsed.item() < simulator.length.item()
        observation = copy_lane(simulator.observation, 0)
        return observation, simulator.reward.item(), False, not running, simulator.info.lane(0)

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn("render() draws nothing; make the env with render_mode='rgb_array'")
            return None
        self._painter = self._painter or self.simulator.painter(0)
        return self._painter()
