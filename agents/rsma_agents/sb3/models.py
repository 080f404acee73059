"""Trained Stable-Baselines3 models as agents."""

import copy
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

import rsma_gym
from rsma_agents.core.agent import BatchAgent
from rsma_gym.core.arrays import copy_lane
from rsma_gym.core.seeding import lane_seeds
from rsma_gym.core.simulator import RECIPE_FORMAT
from rsma_gym.wrappers import make_transform


def from_sb3(model: Any, vec_normalize: Any = None) -> "TrainedModel":
    """A model, or the path of a saved one, as an agent for `evaluate` and `make`.

    It plays the bare env with deterministic actions, through the wrappers it was trained with, and refuses
    another codebook. If it was trained under `VecNormalize` and has since been saved, pass that object, or False
    if it did not normalise observations. Loading a model unpickles it, so load only files that you trust.
    """
    path = None
    if isinstance(model, str | Path):
        path = _find_file(Path(model))
        model = _load(path, path.stat().st_mtime_ns)
    if not hasattr(model, "policy"):
        raise ValueError(f"{model!r} is not a Stable-Baselines3 model; give one, or the path of a saved one")
    return TrainedModel(model, vec_normalize, path)


class TrainedModel:
    """Call it with `(env, seed)`. It holds the policy as it was when `from_sb3` was called."""

    batched = True

    def __init__(self, model: Any, vec_normalize: Any, path: Path | None) -> None:
        self.__name__, self.path = type(model).__name__, path
        self.training_steps = model.num_timesteps
        self.recipe: Any = getattr(model.observation_space, "recipe", None)
        if self.recipe is None:
            raise ValueError(
                "this model does not say which scenario and wrappers it was trained with, so it cannot be scored "
                "safely; train it on an rsma-gym env that only rsma_gym.wrappers changed the observations of"
            )
        if self.recipe["format"] > RECIPE_FORMAT:
            raise ValueError(f"this model is in format {self.recipe['format']}, from a newer rsma-gym; upgrade")
        normalizer = model.get_vec_normalize_env() if vec_normalize is None else vec_normalize
        if normalizer is None and _saw_normalised_observations(model):
            raise ValueError(
                "this model was trained under VecNormalize, whose statistics are not saved with it; "
                "use rsma_agents.from_sb3(model, vec_normalize=...) with the loaded VecNormalize"
            )
        self.normalizer = copy.deepcopy(normalizer) or None
        self.policy = _snapshot(model.policy)

    def __call__(self, env: Any, seed: int | None = None) -> "_Player":
        return _Player(env, seed, self)


class _Player(BatchAgent):
    def __init__(self, env: Any, seed: int | None, model: TrainedModel) -> None:
        super().__init__(env, seed)
        self._model = model
        signatures = model.recipe["signatures"]
        index = env.index if isinstance(env, rsma_gym.Seat) and len(signatures) > 1 else 0
        _require_same(signatures[index] if index < len(signatures) else {}, self.problem.signature())
        spaces = self.problem.observation_space, self.problem.action_space
        self._transforms = []
        for name, kwargs in model.recipe["wrappers"]:
            kwargs = kwargs | {"first": index, "step": 0} if name == "identity" else kwargs
            transform = make_transform(name, kwargs, self.problem, spaces, self.n_lanes)
            transform.reset(np.arange(self.n_lanes), lane_seeds(seed, self.n_lanes))
            self._transforms.append(transform)
            spaces = transform.observation_space, transform.action_space
        if spaces != (model.policy.observation_space, model.policy.action_space):
            raise ValueError(
                "this model was trained under a wrapper that is not rsma-gym's; write an agent that applies it"
            )
        self._info = {"queue": np.zeros(self.n_lanes)}

    def start(self, lanes: np.ndarray, obs: Any, info: dict[str, Any]) -> None:
        self._info["queue"][lanes] = 0

    def update(self, obs: Any, info: dict[str, Any]) -> None:
        self._info["queue"][...] = info.get("queue", 0)

    def choose(self, obs: Any) -> np.ndarray:
        return self._decide(self.lanes_of(obs), 0)

    def _decide(self, obs: Any, layer: int) -> np.ndarray:
        if layer == len(self._transforms):
            obs = self._model.normalizer.normalize_obs(obs) if self._model.normalizer else obs
            # Lane by lane, since a network's rounding depends on the size of its batch.
            predict = self._model.policy.predict
            return np.array([predict(copy_lane(obs, lane), deterministic=True)[0] for lane in range(self.n_lanes)])
        transform = self._transforms[layer]
        obs = transform.observation(obs, self._info)
        while (actions := transform.action(self._decide(obs, layer + 1))) is None:
            obs = transform.interim_observation()
        return actions


def _require_same(trained: dict[str, list[float]], present: dict[str, list[float]]) -> None:
    for name, values in present.items():
        if name not in trained or not np.allclose(trained[name], values, rtol=0, atol=1e-5):
            raise ValueError(
                f"this model was trained on another {name if name in trained else 'environment'}, and would be no "
                "better than random here; score it with the env id and arguments (scenario_seed too) of its training"
            )


def _saw_normalised_observations(model: Any) -> bool:
    """A saved model keeps its last observations, and standardised ones lie outside the space."""
    seen = model._last_obs
    return seen is not None and any(
        copy_lane(seen, lane) not in model.observation_space for lane in range(model.n_envs)
    )


def _snapshot(policy: Any) -> Any:
    # A policy that has just been trained holds tensors with gradients, which deepcopy refuses.
    twin = type(policy)(**policy._get_constructor_parameters())
    twin.load_state_dict(policy.state_dict())
    return twin


def _find_file(path: Path) -> Path:
    """SB3's own `save` adds the suffix."""
    for candidate in (path.expanduser(), path.expanduser().with_name(path.name + ".zip")):
        if candidate.is_file():
            return candidate.resolve()
    raise FileNotFoundError(f"{path}: no such model; train one with rsma-gym train")


@lru_cache(maxsize=4)
def _load(path: Path, modified: int) -> Any:
    import rsma_gym.sb3  # noqa: F401, I001 (it says what to install)
    import stable_baselines3 as sb3
    from stable_baselines3.common.save_util import load_from_zip_file

    data = load_from_zip_file(path, device="cpu")[0] if zipfile.is_zipfile(path) else None
    if not data or "policy_class" not in data:
        raise ValueError(f"{path} is not a Stable-Baselines3 model; give the file that train or model.save wrote")
    family = data["policy_class"].__module__.split(".")[-2]
    algorithm: Any = {"sac": sb3.SAC, "td3": sb3.TD3, "dqn": sb3.DQN}.get(family, sb3.PPO)
    return algorithm.load(path, device="cpu", buffer_size=1, force_reset=False)
