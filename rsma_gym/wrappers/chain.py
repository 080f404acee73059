"""The transforms between an env and a policy, and the order in which they are called."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rsma_gym.core.problem import Problem
from rsma_gym.core.recipe import NamedWrapper, Recipe
from rsma_gym.core.transform import Info, Spaces, Transform
from rsma_gym.wrappers.infos import interim_info, withheld_keys
from rsma_gym.wrappers.lookup import make_transform


class Interim(NamedTuple):
    """The result of a step that a transform answered itself, so that the env is not to be played."""

    obs: Any
    reward: np.ndarray


class Chain:
    """Runs the transforms of some wrappers, innermost first, on a batch of lanes.

    The wrappers of single envs, those of vector envs and trained models all go through one. A model is therefore shown
    exactly what it was shown in training.

    Args:
        wrappers: Each wrapper's name and arguments.
        find_problems: Gives each lane's present problem.
        spaces: Those of one lane of the env beneath.
    """

    def __init__(
        self, wrappers: Sequence[NamedWrapper], find_problems: Callable[[], Sequence[Problem]], spaces: Spaces
    ) -> None:
        problems, recipe = find_problems(), Recipe.find(spaces[0])
        varied = recipe is not None and recipe.varied is not None
        self._find_new_problems = find_problems if varied else None
        self.wrappers = tuple(wrappers)
        self.transforms: list[Transform[Any]] = []
        for wrapper in wrappers:
            transform = make_transform(wrapper, problems, spaces, varied)
            self.transforms.append(transform)
            spaces = transform.observation_space, transform.action_space
        if recipe is not None:
            any_scenario = recipe.any_scenario or any(each.fits_any_scenario for each in self.transforms)
            recipe = replace(recipe, wrappers=recipe.wrappers + self.wrappers, any_scenario=any_scenario)
            spaces = recipe.attached_to(spaces[0]), spaces[1]
        self.spaces: Spaces = spaces
        """What the policy sees and does in one lane. The observation space's recipe includes these wrappers."""
        self.withheld = withheld_keys(problems[0])
        """The keys that a caller must take out of an info before it passes that in."""
        self.playing = np.arange(len(problems))
        """The lanes whose next action will be played."""
        self.changes_actions = any(each.defines("action") for each in self.transforms)
        self.changes_observations = any(each.defines("observation") for each in self.transforms)

        # A call takes about as long as a small transform's work, so a step makes only those that do something.
        self._action_calls = [
            (place, each.action) for place, each in reversed(list(enumerate(self.transforms))) if each.defines("action")
        ]
        self._step_calls = [_StepCalls.of(each) for each in self.transforms]

    def set_playing(self, lanes: np.ndarray) -> None:
        """Say which lanes will play the next action. The others have ended, and restart in its place."""
        self.playing = lanes
        for transform in self.transforms:
            transform.playing = lanes

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        """New episodes are about to start in `lanes`, with one seed each."""
        for transform in self.transforms:
            transform.reset(lanes, seeds)

    def start(self, lanes: np.ndarray, obs: Any, info: Info) -> Any:
        """New episodes have started in `lanes`. Returns what the policy sees in all lanes."""
        for transform in self.transforms:
            self._start(transform, lanes, obs, info)
            obs = transform.observation(obs, info)
        return obs

    def action(self, actions: Any) -> Any | Interim:
        """The env's actions for the policy's, or an `Interim` if a transform wants more of them first."""
        for place, action in self._action_calls:
            actions = action(actions)
            if actions is None:
                return self._interim(place)
        return actions

    def step(self, obs: Any, reward: np.ndarray, info: Info, first: int = 0) -> tuple[Any, np.ndarray]:
        """Every lane has played a step. Returns the observations and rewards that the policy gets.

        The transforms before the one at `first` are left out.
        """
        for change_reward, update, change_observation in self._step_calls[first:]:
            if change_reward:
                reward = change_reward(reward, info)
            if update:
                update(self.playing, obs, info)
            if change_observation:
                obs = change_observation(obs, info)
        return obs, reward

    def step_and_start(self, restarted: np.ndarray, obs: Any, reward: np.ndarray, info: Info) -> tuple[Any, np.ndarray]:
        """As `step`, where only the `playing` lanes have played, and new episodes have started in `restarted`."""
        for transform in self.transforms:
            reward = transform.reward(reward, info)
            if len(self.playing):
                transform.update(self.playing, obs, info)
            transform.reset(restarted, [None] * len(restarted))
            self._start(transform, restarted, obs, info)
            obs = transform.observation(obs, info)
        return obs, reward

    def _start(self, transform: Transform[Any], lanes: np.ndarray, obs: Any, info: Info) -> None:
        """Tell a transform of new episodes, and first of their scenarios if those are new too."""
        if self._find_new_problems and transform.reads_scenario:
            problems = self._find_new_problems()
            for lane in lanes.tolist():
                transform.change_scenario(lane, problems[lane])
        transform.start(lanes, obs, info)

    def _interim(self, place: int) -> Interim:
        """Take the answer of the transform at `place` through those outside it, as a step without reward."""
        obs, n_lanes = self.transforms[place].interim_observation(), self.transforms[place].n_lanes
        return Interim(*self.step(obs, np.zeros(n_lanes), interim_info(n_lanes), first=place + 1))


class _StepCalls(NamedTuple):
    """The methods of one transform that follow a step. Each is None unless the transform defines it."""

    reward: Callable[[np.ndarray, Info], np.ndarray] | None
    update: Callable[[np.ndarray, Any, Info], None] | None
    observation: Callable[[Any, Info], Any] | None

    @classmethod
    def of(cls, transform: Transform[Any]) -> "_StepCalls":
        return cls(*(getattr(transform, name) if transform.defines(name) else None for name in cls._fields))
