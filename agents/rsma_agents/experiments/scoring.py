"""Scoring agents on a few seeds in this process: the unit of work of `evaluate` and of sweeps."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

import rsma_gym
from rsma_agents.core.agent import BatchAgent
from rsma_agents.core.catalogue import Factory, resolve, suite_named
from rsma_agents.core.loop import run
from rsma_gym.core import checks

METRICS = {"precoding": ("reward", "power", "regret"), "streaming": ("reward", "waste", "regret")}


class Episode(NamedTuple):
    """`curves` holds what `run` returns, and the per-slot `regret`."""

    agent: str
    seed: int
    metrics: dict[str, float]
    curves: dict[str, np.ndarray]


def find_spec(env_id: str) -> EnvSpec:
    name = str(env_id).removeprefix("rsma_gym:")
    if name in rsma_gym.MULTI_AGENT_IDS:
        raise ValueError(f"{name} is a PettingZoo environment; this takes one of {', '.join(rsma_gym.ENV_IDS)}")
    if name not in gym.registry:
        raise ValueError(f"{env_id!r} is not an environment; {checks.suggestion(name, rsma_gym.ENV_IDS)}")
    return gym.spec(name)


def make_env(spec: EnvSpec, env_kwargs: Mapping[str, Any]) -> gym.Env[Any, Any]:
    if env_kwargs.get("max_episode_steps") is not None:
        checks.integer("max_episode_steps", env_kwargs["max_episode_steps"])
    return gym.make(spec, **env_kwargs)


class Trial:
    """One scenario and a range of seeds, on which agents are scored against the reference."""

    def __init__(self, spec: EnvSpec, env_kwargs: Mapping[str, Any], seeds: range, vary_scenario: bool) -> None:
        """With `vary_scenario` the range holds one seed, which is the scenario's too."""
        env_kwargs = {**env_kwargs, "scenario_seed": seeds[0]} if vary_scenario else env_kwargs
        self._spec, self._env_kwargs, self._seeds = spec, env_kwargs, seeds
        self.env = make_env(spec, env_kwargs)
        self.kind = rsma_gym.problem(self.env).kind
        self._reference = resolve(suite_named(self.kind).references[0], self.kind)

    def score(self, label: str, factory: Factory, keep_curves: bool, regret: bool = True) -> list[Episode]:
        """Without `regret` the reference is not run, which on a new scenario is most of the work."""
        played = self._reference_runs if factory == self._reference else self._play(factory)
        episodes = []
        for lane, (seed, curves) in enumerate(zip(self._seeds, played, strict=True)):
            if regret:
                curves = curves | {"regret": self._reference_runs[lane]["reward"] - curves["reward"]}
            means = {key: float(values.mean()) for key, values in curves.items()}
            if self.kind == "streaming":
                means["waste"] = means["wasted"] / means["spent"] if means["spent"] else 0.0
            metrics = {key: means[key] for key in METRICS[self.kind] if key in means}
            episodes.append(Episode(label, seed, metrics, curves if keep_curves else {}))
        return episodes

    @cached_property
    def _reference_runs(self) -> list[dict[str, np.ndarray]]:
        return self._play(self._reference)

    @cached_property
    def _vector_env(self) -> gym.vector.VectorEnv[Any, Any, Any]:
        kwargs = {**self._env_kwargs, "max_episode_steps": rsma_gym.problem(self.env).horizon}
        mode: dict[str, Any] = {"autoreset_mode": AutoresetMode.DISABLED}
        native = self._spec.vector_entry_point is not None  # an id that a user registered may have none
        return gym.make_vec(self._spec, len(self._seeds), **kwargs, **(mode if native else {"vector_kwargs": mode}))

    def _play(self, factory: Factory) -> list[dict[str, np.ndarray]]:
        takes_either = isinstance(factory.target, type) and issubclass(factory.target, BatchAgent)
        if not factory.batched or (takes_either and len(self._seeds) == 1):
            return [run(self.env, factory(self.env, seed), seed) for seed in self._seeds]
        first = self._seeds[0]
        batch = run(self._vector_env, factory(self._vector_env, first), first)
        played = ~np.isnan(batch["reward"])
        return [{key: values[mask, lane] for key, values in batch.items()} for lane, mask in enumerate(played.T)]
