"""Finding the wrappers around an env that a recipe cannot describe."""

from typing import Any

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, VectorRewardWrapper, VectorWrapper

from rsma_gym.training.separate import SeparateLanes

_OUR_PACKAGES = ("rsma_gym", "rsma_agents")
_LIBRARIES = ("gymnasium", "stable_baselines3")
# Those libraries' wrappers that pass observations and actions on as they are. Names spare importing torch.
_HARMLESS = frozenset(
    {
        "Autoreset",
        "DictInfoToList",
        "HumanRendering",
        "Monitor",
        "NormalizeReward",
        "OrderEnforcing",
        "PassiveEnvChecker",
        "RecordEpisodeStatistics",
        "RecordVideo",
        "RenderCollection",
        "TimeLimit",
        "VecMonitor",
    }
)


def foreign_wrappers(env: Any) -> list[str]:
    """The names of the wrappers around `env`, or around its lanes, that may change observations or actions unseen.

    That is any wrapper that is not ours, unless it is known to leave both alone.
    """
    if isinstance(env, gym.Wrapper | VectorWrapper) or hasattr(env, "venv"):  # the last is a wrapper of SB3's
        beneath = env.venv if hasattr(env, "venv") else env.env
        return ([] if _is_harmless(env) else [type(env).__name__]) + foreign_wrappers(beneath)
    if hasattr(env, "vector_env"):
        return foreign_wrappers(env.vector_env)
    if isinstance(env, SeparateLanes):  # its lanes are made from an id, whose wrappers are also there when it is scored
        return []
    if hasattr(env, "remotes"):  # SB3's SubprocVecEnv, which cannot show what its lanes are under
        return [type(env).__name__]
    lanes = [env.env_fns[0]()] if isinstance(env, AsyncVectorEnv) else getattr(env, "envs", [])
    return [name for lane in lanes for name in foreign_wrappers(lane)]


def _is_harmless(wrapper: object) -> bool:
    package = type(wrapper).__module__.partition(".")[0]
    if package in _OUR_PACKAGES or isinstance(wrapper, gym.RewardWrapper | VectorRewardWrapper):
        return True
    return package in _LIBRARIES and type(wrapper).__name__ in _HARMLESS
