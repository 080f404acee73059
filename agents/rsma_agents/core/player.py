"""A trained policy at play, behind the transforms that it was trained with."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np
from gymnasium.vector import VectorEnv

import rsma_gym
from rsma_agents.core.agent import BatchAgent
from rsma_gym.core import InputError
from rsma_gym.core.problem import Problem
from rsma_gym.core.recipe import NamedWrapper, Recipe
from rsma_gym.core.seeding import lane_seeds
from rsma_gym.core.transform import Info, Spaces
from rsma_gym.registry import family_named
from rsma_gym.training.foreign import foreign_wrappers
from rsma_gym.wrappers.chain import Chain, Interim
from rsma_gym.wrappers.infos import OneLane, overlay, without
from rsma_gym.wrappers.vector import lane_problems, lane_spaces

_SIGNATURE_TOLERANCE = 1e-5

Predict = Callable[[Any, Any], tuple[Any, Any]]
"""From a batch of observations and the memory of those lanes to their actions and their next memory.

The memory is None when their episodes start, and stays None if the policy has none.
"""


class Policy:
    """A function of observations as an agent, behind the wrappers of the envs that it was trained on.

    It plays the bare env, and is scored on the env's own reward. No lane or episode remembers another: each gets a new
    `memory`, or if there is none, its own copy of `act`.

    Args:
        act: Gives the actions for a batch of observations of `envs`. It should not explore. With `memory`, it is called
            as `act(obs, memory)`, keeps all that it remembers in there, and returns the actions and the next memory.
        envs: A single or a vector env, such as `Course.make_envs` gives. Only rsma-gym's wrappers may have changed its
            observations and actions.
        memory: For a policy that remembers, a function that is given a number of lanes, and returns their memory at
            the start of an episode. That may be any object.
    """

    batched = True
    fits_any_scenario = False
    _new_memory: Callable[[int], Any] | None = None  # the default of a policy that release 0.3.0 saved

    def __init__(
        self, act: Callable[..., Any], envs: rsma_gym.AnyEnv, memory: Callable[[int], Any] | None = None
    ) -> None:
        if not (memory is None or callable(memory)):
            raise InputError(
                f"memory={memory!r:.60} is not allowed; give a function that returns the first memory of n lanes, such "
                "as lambda n: np.zeros((n, 8))"
            )
        if foreign := foreign_wrappers(envs):
            raise InputError(
                f"these envs are under {foreign[0]}, which may change observations or actions, and would be missing "
                "when the policy is scored; give Policy the envs beneath it, and make any such change within `act`"
            )
        self._act, self._new_memory, self.spaces = act, memory, lane_spaces(envs)
        self.recipe = Recipe.of(self.spaces[0])

    def __getstate__(self) -> dict[str, Any]:
        """Its attributes for a pickle, with the recipe in the stored form that every later release reads."""
        return vars(self) | {"recipe": self.recipe.stored()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, recipe=Recipe.from_stored(state["recipe"]))

    def __call__(self, env: rsma_gym.AnyEnv, seed: int | None = None, together: bool = False) -> "Player":
        """An agent that plays `env`, which may be a single env, a vector env or a seat.

        Lanes are asked one by one, since a network's rounding depends on the size of its batch. With `together`, the
        lanes whose episodes start together are asked in one batch, which is faster.
        """
        return Player(env, seed, self, together)

    def predictor(self, spaces: Spaces) -> Predict:
        """What to ask for actions in these spaces."""
        self.require(spaces)
        return self._ask_own_copy if self._new_memory is None else self._ask_with_memory

    def require(self, spaces: Spaces) -> None:
        """Refuse other spaces than those of the training."""
        if spaces != self.spaces:
            raise InputError(
                f"this model expects the spaces {self.spaces[0]} and {self.spaces[1]}, but here they are {spaces[0]} "
                f"and {spaces[1]}; score it with the env id and arguments of its training, or if a wrapper that is "
                "not rsma-gym's changed them, write an agent that applies it"
            )

    def _ask_own_copy(self, obs: Any, act: Callable[[Any], Any] | None) -> tuple[Any, Any]:
        """Ask the episode's copy of `act`. The copy serves as the memory, since it may remember anything."""
        act = _copy_of(self._act) if act is None else act
        return act(obs), act

    def _ask_with_memory(self, obs: Any, kept: tuple[Any] | None) -> tuple[Any, Any]:
        """Ask `act` with its memory. That is kept in a tuple, so that a memory of None does not pass for a start."""
        assert self._new_memory is not None
        n_lanes = len(next(iter(obs.values())) if isinstance(obs, dict) else obs)
        answer = self._act(obs, self._new_memory(n_lanes) if kept is None else kept[0])
        if not (isinstance(answer, tuple) and len(answer) == 2):
            raise InputError(f"the policy's function gave {answer!r:.60}; with memory=, return (actions, next memory)")
        actions, memory = answer
        return actions, (memory,)


def _copy_of(act: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A deep copy of a callable. That of a function also has copies of its closure and of the globals that it names."""
    if isinstance(act, FunctionType):
        # cloudpickle would store only the name of a function that can be imported, and this one cannot.
        unnamed = FunctionType(act.__code__, act.__globals__, None, act.__defaults__, act.__closure__)
        unnamed.__kwdefaults__ = act.__kwdefaults__
        act = unnamed
    try:
        return pickle.loads(cloudpickle.dumps(act))
    except (pickle.PicklingError, TypeError, RuntimeError) as error:
        raise InputError(
            f"the policy's function cannot be copied for each episode ({error}); give Policy memory=lambda n: None, "
            "and an act(obs, memory) that returns the actions and that memory"
        ) from error


@dataclass(eq=False)
class _Group:
    """Lanes whose episodes started together, and for which the policy is asked in one batch."""

    lanes: np.ndarray
    memory: Any = None


class Player(BatchAgent):
    """Takes the env's steps through the policy's chain of transforms, and asks the policy for each action."""

    def __init__(self, env: rsma_gym.AnyEnv, seed: int | None, policy: Policy, together: bool) -> None:
        super().__init__(env, seed)
        recipe = policy.recipe
        problems = lane_problems(env) if isinstance(env, VectorEnv) else [self.problem]
        seat = env.index if isinstance(env, rsma_gym.Seat) and len(recipe.signatures) > 1 else 0
        if not (policy.fits_any_scenario or recipe.any_scenario):
            for each in {id(each): each for each in problems}.values():
                _require_same_scenario(recipe, seat, each)

        spaces = lane_spaces(env.simulator if isinstance(env, rsma_gym.Seat) else env)
        wrappers = [_at_seat(each, seat) for each in _missing_wrappers(recipe, Recipe.find(spaces[0]))]
        self._chain = Chain(wrappers, lambda: problems, spaces)
        self._ask = policy.predictor(self._chain.spaces)
        self._learns = bool(wrappers)  # transforms must be told of every step, so `act` refuses a loop that does not

        self._all_lanes = np.arange(self.n_lanes)
        self._seeds = lane_seeds(seed, self.n_lanes)
        self._together = together
        self._group_of = [_Group(self._all_lanes)] * self.n_lanes  # the group that answers for each lane
        self._info: Info = {}  # what the transforms were last shown
        self._shown: Any = None  # what the policy is to see next

    def start(self, lanes: np.ndarray, obs: Any, info: dict[str, Any]) -> None:
        self._chain.reset(lanes, [self._seeds[lane] for lane in lanes])
        for lane in lanes:
            self._seeds[lane] = None  # a lane's later episodes run on from its first
        visible = self._visible(info)
        if len(lanes) < self.n_lanes:
            visible = overlay(self._info, visible, np.isin(self._all_lanes, lanes))
        self._info = visible
        self._shown = self._chain.start(lanes, self.lanes_of(obs), visible)
        self._regroup(lanes)

    def learn(self, obs: Any, reward: Any, terminated: Any, truncated: Any, info: dict[str, Any]) -> None:
        own = {"true_reward": reward} | ({} if self._single else {"_true_reward": np.ones(self.n_lanes, bool)})
        self._info = self._visible(own | info)
        self._shown, _ = self._chain.step(self.lanes_of(obs), self.lanes_of(reward), self._info)
        super().learn(obs, reward, terminated, truncated, info)

    def choose(self, obs: Any) -> np.ndarray:
        shown = self._shown if self._learns else self.lanes_of(obs)
        actions = self._chain.action(self._predict(shown))
        while isinstance(actions, Interim):
            actions = self._chain.action(self._predict(actions.obs))
        return actions

    def _visible(self, info: dict[str, Any]) -> Info:
        visible = without(self._chain.withheld, info)
        return OneLane(visible) if self._single else visible

    def _regroup(self, started: np.ndarray) -> None:
        """Give the lanes that have started a group with no memory.

        A memory cannot be split, so an older group keeps all its lanes for as long as it answers for any of them.
        """
        if not self._together:
            groups = [_Group(np.array([lane])) for lane in started]
        elif all(group.memory is None for group in self._group_of):
            groups = [_Group(self._all_lanes)]
        else:
            groups = [_Group(started)]
        for group in groups:
            for lane in group.lanes:
                self._group_of[lane] = group

    def _predict(self, obs: Any) -> np.ndarray:
        """The policy's action in each lane."""
        answers = {group: self._answer(group, obs) for group in dict.fromkeys(self._group_of)}
        return np.array([answers[group][lane] for lane, group in enumerate(self._group_of)])

    def _answer(self, group: _Group, obs: Any) -> dict[int, np.ndarray]:
        """Ask the policy for one group's actions, by lane."""
        lanes = group.lanes
        part = {key: value[lanes] for key, value in obs.items()} if isinstance(obs, dict) else obs[lanes]
        answer, group.memory = self._ask(part, group.memory)
        actions = np.asarray(answer)
        if actions.shape[:1] != lanes.shape:
            raise InputError(
                f"the policy gave actions of shape {actions.shape} for a batch of {len(lanes)}; give one action for "
                "each observation, along the first axis"
            )
        return dict(zip(lanes.tolist(), actions, strict=True))


def _missing_wrappers(trained: Recipe, present: Recipe | None) -> Sequence[NamedWrapper]:
    """The wrappers that a model was trained with, less those that the env already has."""
    if present is None:
        return trained.wrappers
    if trained.own_id is not None:
        raise InputError(f"this model was trained under the wrappers of {trained.own_id}; score it on that id")
    n_present = len(present.wrappers)
    return trained.wrappers[n_present:] if trained.wrappers[:n_present] == present.wrappers else trained.wrappers


def _at_seat(wrapper: NamedWrapper, seat: int) -> NamedWrapper:
    """The wrapper for lanes that all play one seat. In training, the lanes took the seats in turn."""
    if wrapper.name != "identity":
        return wrapper
    return NamedWrapper(wrapper.name, {**wrapper.arguments, "first": seat, "step": 0})


def _require_same_scenario(recipe: Recipe, seat: int, problem: Problem) -> None:
    """Refuse a problem whose signature differs from that of the training, in an entry that was not varied there."""
    trained = recipe.signatures[seat] if seat < len(recipe.signatures) else {}
    for name, values in problem.signature().items():
        if name in (recipe.varied or ()) or (name in trained and _agree(trained[name], values)):
            continue
        remedy = "score it with the env id and arguments of its training"
        if name in trained and family_named(problem.kind).scenario:
            remedy += " (scenario_seed too, and so without vary_scenario), or train one with --vary-scenario"
        raise InputError(
            f"this model was trained on another {name if name in trained else 'environment'}, and would be no "
            f"better than random here; {remedy}. If it was fine-tuned here, give it trained_here=true"
        )


def _agree(first: Sequence[float], second: Sequence[float]) -> bool:
    return len(first) == len(second) and np.allclose(first, second, rtol=0, atol=_SIGNATURE_TOLERANCE)
