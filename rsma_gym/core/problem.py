"""What agents may know of an environment."""

from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium as gym

from rsma_gym.core.arrays import Frozen


@dataclass(frozen=True, eq=False)
class Problem(Frozen):
    """A frozen description of a scenario. Each family adds the fields that its agents may read."""

    kind: ClassVar[str]
    """The name of its family."""

    observation_space: gym.Space[Any]
    action_space: gym.Space[Any]
    horizon: int | None
    """The most steps that an episode lasts, or None if it never ends."""

    def reward_label(self) -> tuple[str, str] | None:
        """The reward's label and unit, where this scenario's differ from the family's."""
        return None

    def signature(self) -> dict[str, list[float]]:
        """What a policy's actions and observations mean. A saved model is refused where this differs."""
        spaces = self.observation_space, self.action_space
        return {"size (observation, action)": [gym.spaces.flatdim(space) for space in spaces]}
