"""The environments as Stable-Baselines3 `VecEnv`s, with a policy for those that show rows."""

from rsma_gym.core.checks import MissingExtraError

try:
    import stable_baselines3  # noqa: F401
except ModuleNotFoundError as error:
    raise MissingExtraError(
        "this needs Stable-Baselines3; in the rsma-gym folder, run: pip install '.[sb3]'", name=error.name
    ) from error

from rsma_gym.core.seeding import FIRST_TRAINING_SEED
from rsma_gym.sb3.making import make_vec_env
from rsma_gym.sb3.policies import RowPolicy
from rsma_gym.sb3.vec_env import SB3VecEnv

__all__ = ["FIRST_TRAINING_SEED", "RowPolicy", "SB3VecEnv", "make_vec_env"]
