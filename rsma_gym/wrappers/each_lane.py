"""A transform for each lane, where the lanes play different scenarios."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rsma_gym.core.problem import Problem
from rsma_gym.core.simulator import ONLY_LANE
from rsma_gym.core.transform import Info, Spaces, Transform
from rsma_gym.wrappers.infos import OneLane

_NO_LANE = ONLY_LANE[:0]


class EachLane(Transform[Problem]):
    """Runs `build(problem, spaces, 1)` in each lane. A lane whose scenario changes gets a new transform."""

    def __init__(
        self, build: Callable[[Problem, Spaces, int], Transform[Any]], problems: Sequence[Problem], spaces: Spaces
    ) -> None:
        self._parts = [build(each, spaces, 1) for each in problems]
        super().__init__(problems[0], (self._parts[0].observation_space, self._parts[0].action_space), len(problems))
        self.fits_any_scenario = self._parts[0].fits_any_scenario
        self._build, self._spaces = build, spaces
        self._seeders = [np.random.default_rng() for _ in problems]

    def defines(self, method: str) -> bool:
        return self._parts[0].defines(method)

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        for lane, seed in zip(lanes, seeds, strict=True):
            self._parts[lane].reset(ONLY_LANE, [seed])
            if seed is not None:
                self._seeders[lane] = np.random.default_rng(seed)

    def change_scenario(self, lane: int, problem: Problem) -> None:
        self._parts[lane] = self._build(problem, self._spaces, 1)
        self._parts[lane].reset(ONLY_LANE, [int(self._seeders[lane].integers(2**62))])

    def start(self, lanes: np.ndarray, obs: Any, info: Info) -> None:
        for lane in lanes:
            self._parts[lane].start(ONLY_LANE, _part_of(obs, lane), OneLane(info, lane))

    def action(self, actions: Any) -> Any:
        results = [part.action(_part_of(actions, lane)) for lane, part in self._each()]
        return None if results[0] is None else _joined(results)

    def interim_observation(self) -> Any:
        return _joined([part.interim_observation() for part in self._parts])

    def reward(self, reward: np.ndarray, info: Info) -> np.ndarray:
        return _joined([part.reward(_part_of(reward, lane), OneLane(info, lane)) for lane, part in self._each()])

    def update(self, lanes: np.ndarray, obs: Any, info: Info) -> None:
        for lane in lanes:
            self._parts[lane].update(ONLY_LANE, _part_of(obs, lane), OneLane(info, lane))

    def observation(self, obs: Any, info: Info) -> Any:
        return _joined([part.observation(_part_of(obs, lane), OneLane(info, lane)) for lane, part in self._each()])

    def _each(self) -> Iterator[tuple[int, Transform[Any]]]:
        playing = set(self.playing.tolist())
        for lane, part in enumerate(self._parts):
            part.playing = ONLY_LANE if lane in playing else _NO_LANE
            yield lane, part


def _part_of(batch: Any, lane: int) -> Any:
    if isinstance(batch, dict):
        return {key: value[lane : lane + 1] for key, value in batch.items()}
    return batch[lane : lane + 1]


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], dict):
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    return np.concatenate(parts)
