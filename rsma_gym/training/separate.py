"""Separate envs side by side, where no native vector env can play the lanes."""

from typing import Any

import numpy as np
from gymnasium.vector import SyncVectorEnv


class SeparateLanes(SyncVectorEnv):
    """Gymnasium's `SyncVectorEnv` with a quicker way to gather the infos, which took as long as a small env's step."""

    def _add_info(self, vector_infos: dict[str, Any], env_info: dict[str, Any], env_num: int) -> dict[str, Any]:
        """Add one lane's info. Only the first lane to give a key needs Gymnasium's code, which makes its arrays."""
        for key, value in env_info.items():
            if type(column := vector_infos.get(key)) is np.ndarray:
                column[env_num], vector_infos["_" + key][env_num] = value, True
            else:
                super()._add_info(vector_infos, {key: value}, env_num)
        return vector_infos
