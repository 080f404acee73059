"""Playing agents on one scenario, in this process."""

import sys
from contextlib import ExitStack
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from pettingzoo import ParallelEnv

import rsma_gym
from rsma_agents.core.agent import AgentLike, BatchAgent
from rsma_agents.core.catalogue import Factory
from rsma_agents.core.generators import generator_states, seeded_generators
from rsma_agents.core.loop import Match
from rsma_agents.experiments.planning.setups import Env, Setup, places
from rsma_agents.experiments.running.watching import Watched
from rsma_gym.access import simulators, standing_in
from rsma_gym.core.parallel import agent_seed
from rsma_gym.core.seeding import FIRST_VALIDATION_SEED

PRIVILEGED = "privileged"
_NEUTRAL_WRAPPERS = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)
_STAND_IN_NOTE = (
    "An agent that is scored is given a copy of the env that is never played, so it cannot try actions on the episode. "
    "A reference reads what it may know from rsma_gym.privileged(env)."
)

Steps = dict[str, np.ndarray]


class Episode(NamedTuple):
    """The record of one episode. Each list has an entry for each seat, and a single env has one seat."""

    steps: list[Steps]
    recordings: list[dict[str, str]]
    pieces: list[dict[str, np.ndarray]]
    decision_seconds: float
    """The agent's time for one step of one seat."""
    flags: frozenset[str]
    """What showed in play: `PRIVILEGED`, and what `Watched` notes."""
    depends_on_batch: bool = False
    """Whether its batch drew from a generator that all lanes share, so that it would play otherwise in another."""


class Arena:
    """The envs of one setup. Agents that play here one after another share them."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self.env = setup, setup.make()
        self.family = rsma_gym.family(self.env)
        self.problems = [rsma_gym.problem(place) for place in places(self.env)]
        self.scenario_seed: int = simulators(self.env)[0].arguments.get("scenario_seed", 0)
        self._vector_env: VectorEnv | None = None
        # Anything that a user has put around the family's env is missing from its vector form.
        self._bare = setup.parallel or (setup.spec.entry_point == self.family.env and not _is_wrapped(self.env))

    def takes_batches(self, factory: Factory) -> bool:
        """Whether this agent can play several seeds at once here."""
        return factory.batched and self._bare and getattr(self._setup.spec, "vector_entry_point", None) is not None

    def play(self, factory: Factory, seeds: range, stand_in: "Arena | None" = None) -> list[Episode]:
        """An episode for each seed. There is one seed, unless the agent `takes_batches`.

        With `stand_in`, the agent is built on that arena's env, and so holds nothing that is played. The process's
        generators and the action spaces are seeded from the first seed, for an agent that draws from them.
        """
        env, flags = self._env_for(factory, len(seeds))
        shown = stand_in._env_for(factory, len(seeds))[0] if stand_in else env
        if factory.name and factory.is_ours:  # a built-in agent draws only from its own streams
            return self._episodes(factory, seeds[0], env, shown, flags)

        had_torch, spaces = "torch" in sys.modules, action_spaces(shown)
        with seeded_generators(seeds[0], spaces):
            before = generator_states(spaces)
            episodes = self._episodes(factory, seeds[0], env, shown, flags)
            depends_on_batch = len(seeds) > 1 and generator_states(spaces) != before
        if not had_torch and "torch" in sys.modules:  # the agent imported torch as it played, too late to be seeded
            return self.play(factory, seeds, stand_in)
        return [episode._replace(depends_on_batch=depends_on_batch) for episode in episodes]

    def _episodes(
        self, factory: Factory, seed: int, env: Env | VectorEnv, shown: Env | VectorEnv, flags: set[str]
    ) -> list[Episode]:
        """Build the agent on `shown`, and play it on `env`."""
        # An agent's own generator may take only 32 bits.
        own_seed = seed - FIRST_VALIDATION_SEED if seed >= FIRST_VALIDATION_SEED else seed
        with ExitStack() as stack:
            roles = [stack.enter_context(standing_in(*pair)) for pair in zip(places(shown), places(env), strict=True)]
            try:
                agent = (
                    seat_agents(factory, shown, own_seed)
                    if isinstance(shown, ParallelEnv)
                    else factory(shown, own_seed)
                )
                match = Match(env, agent, seed, details=True)
                record = match.finish()
            except gym.error.ResetNeeded as error:
                error.add_note(_STAND_IN_NOTE)
                raise
        found = frozenset(flags | {PRIVILEGED for role in roles if role.privileged})
        lanes, seconds = by_lane(record, match.lengths), match.agent_seconds / record["reward"].size
        for steps in lanes:
            self._require_finite(steps)
        if self._setup.parallel:
            return [Episode(lanes, match.played, match.pieces, seconds, found)]
        parts = zip(lanes, match.played, match.pieces, strict=True)
        return [Episode([steps], [names], [pieces], seconds, found) for steps, names, pieces in parts]

    def _env_for(self, factory: Factory, n_lanes: int) -> tuple[Env | VectorEnv, set[str]]:
        """The env in the form that the agent takes, and the flags that playing it will raise."""
        takes_single = not factory.batched or (
            isinstance(factory.target, type) and issubclass(factory.target, BatchAgent)
        )
        if self.takes_batches(factory) and (n_lanes > 1 or not takes_single):
            return self._lanes(n_lanes), set()
        if isinstance(self.env, ParallelEnv):
            return self.env, set()
        # A wrapper may keep state from one episode to the next, so each episode gets new ones.
        env = self.env if self._bare else Watched(self._setup.make())
        flags = env.flags if isinstance(env, Watched) else set()
        return env if takes_single else SyncVectorEnv([lambda: env], autoreset_mode=AutoresetMode.DISABLED), flags

    def _lanes(self, n_lanes: int) -> VectorEnv:
        if self._vector_env is None or self._vector_env.num_envs != n_lanes:
            self._vector_env = None  # frees its memory first
            kwargs = {**self._setup.kwargs, "max_episode_steps": self.problems[0].horizon}
            self._vector_env = gym.make_vec(self._setup.spec, n_lanes, autoreset_mode=AutoresetMode.DISABLED, **kwargs)
        return self._vector_env

    def _require_finite(self, steps: Steps) -> None:
        """Refuse an episode whose reward or spending is not finite, since a mean would leave it out in silence."""
        constraint = self.family.constraint
        for key in ["reward", *([constraint.key] if constraint else [])]:
            if key in steps and len(bad := np.flatnonzero(~np.isfinite(steps[key]))):
                raise FloatingPointError(
                    f"{self._setup.id} gave a {key} of {steps[key][bad[0]]} at step {bad[0]}, so the run has no score; "
                    "it must be a finite number at every step"
                )


def seat_agents(factory: Factory, env: ParallelEnv, seed: int) -> dict[str, AgentLike]:
    """The same agent in every seat of a PettingZoo env. No two seats or seeds share their random numbers."""
    return {name: factory(rsma_gym.seat(env, name), agent_seed(seed, n)) for n, name in enumerate(env.possible_agents)}


def measure(family: rsma_gym.Family, steps: Steps, problem: rsma_gym.Problem) -> dict[str, float]:
    """An episode's reward and its other metrics."""
    return {
        k: value for metric in (family.reward, *family.metrics) for k, value in metric.columns(steps, problem).items()
    }


def by_lane(record: Steps, lengths: np.ndarray | None) -> list[Steps]:
    """The steps of each lane or seat, up to the end of its episode."""
    if record["reward"].ndim == 1:
        return [record]
    ends = [None] * record["reward"].shape[1] if lengths is None else lengths.tolist()
    return [{key: values[:end, lane].copy() for key, values in record.items()} for lane, end in enumerate(ends)]


def action_spaces(env: Env | VectorEnv) -> list[gym.Space[Any]]:
    """Every action space that an agent of `env` may sample: the env's, one lane's, and each problem's."""
    spaces = [rsma_gym.problem(place).action_space for place in places(env)]
    if isinstance(env, ParallelEnv):
        return spaces + [env.action_space(name) for name in env.possible_agents]
    return [*spaces, env.action_space, *([env.single_action_space] if isinstance(env, VectorEnv) else [])]


def _is_wrapped(env: gym.Env) -> bool:
    while type(env) in _NEUTRAL_WRAPPERS and isinstance(env, gym.Wrapper):
        env = env.env
    return isinstance(env, gym.Wrapper)
