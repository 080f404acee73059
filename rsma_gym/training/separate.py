"""Separate envs side by side, where no native vector env can play the lanes."""

from typing import Any

import numpy as np
from gymnasium.vector import SyncVectorEnv


class SeparateLanes(SyncVectorEnv):
    """Gymnasium's `SyncVectorEnv`, which spends as long on gathering the infos as our small envs do on a step."""

    def _add_info(self, vector_infos: dict[str, Any], env_info: dict[str, Any], env_num: int) -> dict[str, Any]:
        """Only the first lane to give a key needs Gymnasium's checks, which make its array and mask."""
        for key, value in env_info.items():
            if type(column := vector_infos.get(key)) is np.ndarray:
                column[env_num], vector_infos["_" + key][env_num] = value, True
            else:
                super()._add_info(vector_infos, {key: value}, env_num)
        return vector_infos
