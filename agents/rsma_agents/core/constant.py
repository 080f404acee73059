"""The floor that a learner must beat: one action in every step, and the search for the best such action."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import ArrayLike

import rsma_gym
from rsma_agents.core.course import Course
from rsma_agents.core.learner import Learner
from rsma_agents.core.measures import OVERSPEND_TOLERANCE
from rsma_agents.core.player import Player, Policy, Predict
from rsma_gym.core import InputError, checks
from rsma_gym.core.recipe import NamedWrapper, Recipe
from rsma_gym.core.transform import Spaces
from rsma_gym.registry import family_named
from rsma_gym.training.lanes import has_own_spaces
from rsma_gym.wrappers import rl_wrappers, wrap

_STOCK = NamedWrapper("stock", {})
_DECIMALS = 3  # a model's numbers are rounded to these, so that what it shows is what it plays
_ELITE_SHARE = 0.25
_FIRST_SPREAD, _LEAST_SPREAD = 0.6, 0.03
_SPREAD_KEPT = 0.4  # the share of the last spread in the next, without which a few lucky candidates end the search
_SLOTS_PER_ROUND = 500


class FixedAction(Policy):
    """A policy that plays `values` in every step, behind the wrappers of `recipe`.

    As text it is the name of an agent that plays the same, such as `fixed,values=[0.5,-1.0]`.
    """

    def __init__(self, values: ArrayLike, action: str | None, recipe: Recipe) -> None:
        self.values, self.action, self.recipe = np.asarray(values).tolist(), action, recipe

    def __repr__(self) -> str:
        name = f"fixed,values={self.values}".replace(" ", "")
        return name if self.action is None else f"{name},action={self.action}"

    def __call__(self, env: rsma_gym.AnyEnv, seed: int | None = None, together: bool = True) -> Player:
        return super().__call__(env, seed, together)

    def predictor(self, spaces: Spaces) -> Predict:
        actions, values = spaces[1], np.asarray(self.values)
        dtype = np.dtype(actions.dtype)
        fits = np.can_cast(values.dtype, dtype, "same_kind") and values.shape == actions.shape
        if not (fits and actions.contains(values.astype(dtype))):
            raise InputError(f"values={self.values} is not allowed here; give one action of {actions}")
        played = values.astype(dtype)
        return lambda obs, memory: (np.broadcast_to(played, (len(obs), *played.shape)), None)


def fixed(env: rsma_gym.AnyEnv, seed: int | None = None, *, values: Any = None, action: str | None = None) -> Player:
    """An agent that plays `values` in every step, as the action of the id's twin or of the wrappers of `action`."""
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError):
        numbers = np.asarray(np.nan)
    if not np.isfinite(numbers).all():
        raise InputError(f"values={values!r} is not allowed; give the action's numbers, as in fixed,values=[0.5,-1]")
    family = rsma_gym.family(env)
    wrappers = (*rl_wrappers(family, action or family.stock_action, price=False), _STOCK)
    return FixedAction(values, action, Recipe(signatures=(), wrappers=wrappers, any_scenario=True))(env, seed)


fixed.batched = True  # type: ignore[attr-defined]


@dataclass(kw_only=True, eq=False)
class Constant(Learner):
    """Searches for the best fixed action by the cross-entropy method.

    In each round, some candidates are drawn from a normal distribution and play the same episodes. The best quarter
    give the next distribution, whose mean is the action so far. Where there is a budget, those that keep it come first.
    """

    steps: int = 0
    """The steps of all candidates together. 0 stands for the default of the id."""
    action: str | None = None
    """The wrappers, as in `wrappers.for_rl`. By default they are those of the id's twin."""
    candidates: int = 24
    rounds: int = 12

    def __post_init__(self) -> None:
        checks.integer("candidates", self.candidates, 2)
        checks.integer("rounds", self.rounds)

    def steps_on(self, course: Course) -> int:
        horizon = rsma_gym.problem(course.make_envs(1, wrap=False)).horizon
        return self.steps or self.rounds * self.candidates * (horizon or _SLOTS_PER_ROUND)

    def trial(self, course: Course) -> FixedAction:
        envs = self._lane(course)
        coding = _Coding(envs.single_action_space)
        return self._agent(envs, coding.action(np.zeros(coding.size)))

    def train(self, course: Course, seed: int) -> FixedAction:
        rng, lane, action = np.random.default_rng(seed), self._lane(course), self._action(course)
        coding, n_seats = _Coding(lane.single_action_space), lane.num_envs // len(course.sources)
        n_lanes, n_elite = self.candidates * n_seats, max(round(_ELITE_SHARE * self.candidates), 1)
        slots = course.steps // n_lanes
        if not slots:
            raise InputError(f"steps={course.steps} is too few to try each candidate; give at least {n_lanes}")

        mean, spread = np.zeros(coding.size), np.full(coding.size, _FIRST_SPREAD)
        agent, step = self._agent(lane, coding.action(mean)), course.first_step
        for n_slots in _split(slots, self.rounds):
            course.report(step, agent)
            points = rng.normal(mean, spread, (self.candidates, coding.size)).clip(-1, 1)
            actions = np.repeat([coding.action(point) for point in points], n_seats, axis=0)
            rewards, overspends = _play(course, action, actions, self.candidates, n_slots)
            elite = points[np.lexsort((-rewards, np.maximum(overspends - OVERSPEND_TOLERANCE, 0)))[:n_elite]]
            # Measured from the old mean, the spread stays wide along any direction in which the mean still moves.
            elite_spread = np.sqrt(np.mean((elite - mean) ** 2, axis=0))
            spread = np.maximum(_SPREAD_KEPT * spread + (1 - _SPREAD_KEPT) * elite_spread, _LEAST_SPREAD)
            mean = elite.mean(axis=0)
            agent, step = self._agent(lane, coding.action(mean)), step + n_slots * n_lanes
        return agent

    def _action(self, course: Course) -> str | None:
        """The wrappers to search behind. An id whose own wrappers have changed its spaces takes no others."""
        is_bare = has_own_spaces(course.make_envs(1, wrap=False))
        return self.action or (family_named(course.family).stock_action if is_bare else None)

    def _lane(self, course: Course) -> VectorEnv:
        """Envs that are never played, but tell the spaces and the recipe."""
        return wrap(course.make_envs(1, action=self._action(course), price=False), [_STOCK])

    def _agent(self, envs: VectorEnv, values: np.ndarray) -> FixedAction:
        return FixedAction(values, self.action, Recipe.of(envs.single_observation_space))


class _Coding:
    """The actions of a space as points from −1 to 1.

    A `Box` is that already, under the wrapper `stock`. A choice among n things has n scores, and takes the highest.
    """

    def __init__(self, space: gym.Space[Any]) -> None:
        is_levels = isinstance(space, gym.spaces.Box) and space == gym.spaces.Box(-1, 1, space.shape[:1])
        if not (is_levels or isinstance(space, gym.spaces.Discrete | gym.spaces.MultiDiscrete)):
            raise InputError(f"constant cannot search {space}; choose an action that is discrete or a bounded Box")
        self._space, self.size = space, gym.spaces.flatdim(space)

    def action(self, point: np.ndarray) -> np.ndarray:
        """The action that a point stands for."""
        if isinstance(self._space, gym.spaces.Discrete):
            return np.asarray(self._space.start + point.argmax())
        if isinstance(self._space, gym.spaces.MultiDiscrete):
            choices = [scores.argmax() for scores in np.split(point, self._space.nvec.cumsum()[:-1])]
            return self._space.start + np.reshape(choices, self._space.shape)
        return point.round(_DECIMALS)


def _split(slots: int, rounds: int) -> list[int]:
    """The slots of each round, as evenly as they divide. No round is empty, so there may be fewer."""
    return [n for n in np.diff(slots * np.arange(rounds + 1) // rounds).tolist() if n]


def _play(
    course: Course, action: str | None, actions: np.ndarray, n_candidates: int, n_slots: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's mean reward over `n_slots` of shared episodes, and the share by which it overspends."""
    constraint = family_named(course.family).constraint
    rewards, overspends = np.zeros(len(actions)), np.zeros(len(actions))
    has_ended = np.ones(len(actions), bool)
    for _ in range(n_slots):
        if has_ended.all():
            envs = wrap(course.make_copies(n_candidates, action=action, price=False), [_STOCK])
            envs.reset()
            budget = constraint.limit(rsma_gym.problem(envs)) if constraint else None
            has_ended[:] = False
        _, _, terminated, truncated, info = envs.step(actions)
        rewards += info["true_reward"]
        if constraint and constraint.key in info:
            overspends += info[constraint.key] / budget - 1
        has_ended |= (ends := terminated | truncated)
        if ends.any() and not has_ended.all():  # these lanes play on until the others have ended too
            envs.reset(options={"reset_mask": ends})
    by_candidate = np.reshape([rewards, overspends], (2, n_candidates, -1)).mean(axis=2) / n_slots
    return by_candidate[0], by_candidate[1]
