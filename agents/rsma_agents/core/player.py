"""A trained policy at play, behind the transforms that it was trained with."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

import rsma_gym
from rsma_agents.core.agent import BatchAgent
from rsma_gym.core import InputError
from rsma_gym.core.problem import Problem
from rsma_gym.core.seeding import lane_seeds
from rsma_gym.core.transform import Info, Spaces, Transform
from rsma_gym.registry import family_named
from rsma_gym.wrappers.infos import OneLane, interim_info, overlay, withheld_keys, without
from rsma_gym.wrappers.lookup import make_transform
from rsma_gym.wrappers.vector import lane_problems, lane_spaces

_SIGNATURE_TOLERANCE = 1e-5

Predict = Callable[[Any, Any], tuple[Any, Any]]
"""From a batch of observations and a recurrent policy's memory to the actions and the next memory."""


class Policy:
    """A function of observations as an agent, behind the wrappers of the envs that it was trained on.

    It plays the bare env, and is scored on the env's own reward.

    Args:
        act: Gives the actions for a batch of observations of `envs`. It should not explore.
        envs: A single or a vector env, such as `Course.make_envs` gives.
    """

    batched = True
    fits_any_scenario = False

    def __init__(self, act: Callable[[Any], Any], envs: rsma_gym.AnyEnv) -> None:
        self._act, self.spaces = act, lane_spaces(envs)
        self.recipe: dict[str, Any] = getattr(self.spaces[0], "recipe", {})
        if not self.recipe:
            raise InputError("these envs do not say which wrappers they have; apply any of your own within `act`")

    def __call__(self, env: rsma_gym.AnyEnv, seed: int | None = None, together: bool = False) -> "Player":
        """An agent that plays `env`, which may be a single env, a vector env or a seat.

        Lanes are asked one by one, since a network's rounding depends on the size of its batch. `together` is faster.
        """
        return Player(env, seed, self, together)

    def predictor(self, spaces: Spaces) -> Predict:
        """What to ask for actions in these spaces."""
        self.require(spaces)
        return lambda obs, _: (self._act(obs), None)

    def require(self, spaces: Spaces) -> None:
        """Refuse other spaces than those of the training."""
        if spaces != self.spaces:
            raise InputError(
                f"this model expects the spaces {self.spaces[0]} and {self.spaces[1]}, but here they are {spaces[0]} "
                f"and {spaces[1]}; score it with the env id and arguments of its training, or if a wrapper that is "
                "not rsma-gym's changed them, write an agent that applies it"
            )


class Player(BatchAgent):
    """Makes the calls on each transform that the wrappers made in training, and asks the policy for each action."""

    def __init__(self, env: rsma_gym.AnyEnv, seed: int | None, policy: Policy, together: bool) -> None:
        super().__init__(env, seed)
        recipe = policy.recipe
        problems = lane_problems(env) if isinstance(env, VectorEnv) else [self.problem]
        index = env.index if isinstance(env, rsma_gym.Seat) and len(recipe["signatures"]) > 1 else 0
        if not (policy.fits_any_scenario or recipe.get("any_scenario")):
            for each in {id(each): each for each in problems}.values():
                _require_same(recipe, index, each)

        spaces = lane_spaces(env.simulator if isinstance(env, rsma_gym.Seat) else env)
        self._transforms: list[Transform[Any]] = []
        for name, kwargs in _missing_wrappers(recipe, spaces):
            kwargs = kwargs | {"first": index, "step": 0} if name == "identity" else kwargs
            self._transforms.append(make_transform(name, kwargs, lambda: problems, spaces))
            spaces = self._transforms[-1].observation_space, self._transforms[-1].action_space
        self._ask = policy.predictor(spaces)

        self._withheld = withheld_keys(self.problem)
        self._all_lanes = np.arange(self.n_lanes)
        self._seeds = lane_seeds(seed, self.n_lanes)
        self._groups = [slice(None)] if together else [slice(lane, lane + 1) for lane in range(self.n_lanes)]
        self._memories: dict[int | None, Any] = {}  # of a recurrent policy, by each group's first lane
        self._info: Info = {}
        self._shown: Any = None

    def start(self, lanes: np.ndarray, obs: Any, info: dict[str, Any]) -> None:
        seeds = [self._seeds[lane] for lane in lanes]
        for lane in lanes:
            self._seeds[lane] = self._memories[lane] = None
        visible = self._visible(info)
        if len(lanes) < self.n_lanes:
            visible = overlay(self._info, visible, np.isin(self._all_lanes, lanes))
        self._info, obs = visible, self.lanes_of(obs)
        for transform in self._transforms:
            transform.reset(lanes, seeds)
            transform.start(lanes, obs, visible)
            obs = transform.observation(obs, visible)
        self._shown = obs

    def learn(self, obs: Any, reward: Any, terminated: Any, truncated: Any, info: dict[str, Any]) -> None:
        own = {"true_reward": reward} | ({} if self._single else {"_true_reward": np.ones(self.n_lanes, bool)})
        self._info = self._visible(own | info)
        self._shown = self._pass_up(0, self.lanes_of(obs), self.lanes_of(reward), self._info)
        super().learn(obs, reward, terminated, truncated, info)

    def choose(self, obs: Any) -> np.ndarray:
        shown, self._shown = self._shown, None
        if shown is None:  # the caller has not told of the last step
            shown = self.lanes_of(obs)
            for transform in self._transforms:
                shown = transform.observation(shown, self._info)
        while True:
            actions = self._predict(shown)
            for layer, transform in reversed(list(enumerate(self._transforms))):
                if (actions := transform.action(actions)) is None:
                    info = interim_info(self.n_lanes)
                    shown = self._pass_up(layer + 1, transform.interim_observation(), np.zeros(self.n_lanes), info)
                    break
            else:
                return actions

    def _visible(self, info: dict[str, Any]) -> Info:
        visible = without(self._withheld, info)
        return OneLane(visible) if self._single else visible

    def _pass_up(self, first: int, obs: Any, reward: np.ndarray, info: Info) -> Any:
        """Take a step's result through the transforms from `first` outwards, and return what the policy sees."""
        for transform in self._transforms[first:]:
            reward = transform.reward(reward, info)
            transform.update(self._all_lanes, obs, info)
            obs = transform.observation(obs, info)
        return obs

    def _predict(self, obs: Any) -> np.ndarray:
        actions = []
        for group in self._groups:
            part = {key: value[group] for key, value in obs.items()} if isinstance(obs, dict) else obs[group]
            action, self._memories[group.start] = self._ask(part, self._memories.get(group.start))
            actions.append(np.asarray(action))
        return np.concatenate(actions)


def _missing_wrappers(recipe: dict[str, Any], spaces: Spaces) -> list[Any]:
    """The model's wrappers, less those that the env already has."""
    present = getattr(spaces[0], "recipe", None)
    if present is not None and "own_id" in recipe:
        raise InputError(f"this model was trained under the wrappers of {recipe['own_id']}; score it on that id")
    had = present["wrappers"] if present else []
    return recipe["wrappers"][len(had) :] if recipe["wrappers"][: len(had)] == had else recipe["wrappers"]


def _require_same(recipe: dict[str, Any], index: int, problem: Problem) -> None:
    trained = recipe["signatures"][index] if index < len(recipe["signatures"]) else {}
    for name, values in problem.signature().items():
        same = name in trained and len(trained[name]) == len(values)
        if name not in recipe.get("varied", ()) and not (
            same and np.allclose(trained[name], values, rtol=0, atol=_SIGNATURE_TOLERANCE)
        ):
            remedy = "score it with the env id and arguments of its training"
            if name in trained and family_named(problem.kind).scenario:
                remedy += " (scenario_seed too, and so without vary_scenario), or train one with --vary-scenario"
            raise InputError(
                f"this model was trained on another {name if name in trained else 'environment'}, and would be no "
                f"better than random here; {remedy}. If it was fine-tuned here, give it trained_here=true"
            )
