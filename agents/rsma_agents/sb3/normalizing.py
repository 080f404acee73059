"""Standardising a model's observations as `VecNormalize` did in its training."""

import os
import pickle
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from gymnasium import spaces

from rsma_agents.sb3.history import may_need_normalising
from rsma_gym.core import InputError

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.vec_env import VecNormalize

GivenNormalizer: TypeAlias = "VecNormalize | str | os.PathLike[str] | Literal[False] | None"
"""A `VecNormalize` or its file, False if there was none, or None if the model is to tell."""


class Normalizer:
    """Standardises observations. It keeps only the statistics, since a copied `VecNormalize` cannot go to a worker."""

    def __init__(self, source: "VecNormalize") -> None:
        running = source.obs_rms if isinstance(source.obs_rms, dict) else {"": source.obs_rms}
        self._scales = {key: (each.mean.copy(), np.sqrt(each.var + source.epsilon)) for key, each in running.items()}
        self._limit = source.clip_obs

    def __call__(self, obs: Any, key: str = "") -> Any:
        if isinstance(obs, dict):
            return {key: self(part, key) if key in self._scales else part for key, part in obs.items()}
        mean, deviation = self._scales[key]
        return np.clip((obs - mean) / deviation, -self._limit, self._limit).astype(np.float32)


def normalizer_for(model: "BaseAlgorithm", given: GivenNormalizer, path: Path | None) -> Normalizer | None:
    """The model's normalizer, or None if it saw its observations as they are. `path` is its file, if it has one."""
    from stable_baselines3.common.vec_env import VecNormalize

    if given is False:
        return None
    source: object = model.get_vec_normalize_env() if given is None else given
    if source is None:
        if may_need_normalising(model):
            beside = sorted(path.parent.glob("*/vecnormalize.pkl")) if path else []  # where RL Zoo saves it
            raise InputError(
                "this model may have been trained under VecNormalize, whose statistics are not saved with it; give "
                f"their file, as in sb3:MODEL,vec_normalize={beside[0] if beside else 'FILE'}, or vec_normalize=false "
                "if its observations were not normalised. from_sb3 takes the same argument"
            )
        return None
    if isinstance(source, str | os.PathLike):
        source = _read(Path(source).expanduser())
    if not isinstance(source, VecNormalize):
        raise InputError(f"vec_normalize={given!r} is not allowed; give a VecNormalize, its file, or False")
    if spaces.flatdim(source.observation_space) != spaces.flatdim(model.observation_space):
        raise InputError(
            f"vec_normalize is for the observations {source.observation_space}, but the model's are "
            f"{model.observation_space}; give the one that was saved with this model"
        )
    return Normalizer(source) if source.norm_obs else None


def _read(path: Path) -> object:
    content = path.read_bytes()
    try:
        return pickle.loads(content)
    except Exception as error:  # what a pickle raises depends on its bytes
        raise InputError(f"{path} cannot be read ({error}); give the file that VecNormalize.save wrote") from error
