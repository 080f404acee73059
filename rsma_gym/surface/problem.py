"""What agents may know of an environment with a reflecting surface."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.core.problem import Problem
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.precoders import check_precoder, precoder_parts
from rsma_gym.radio.tensors import Array, as_tensors
from rsma_gym.radio.transmission import precoder_reward
from rsma_gym.surface.elements import Elements, coefficients
from rsma_gym.surface.paths import as_complex
from rsma_gym.surface.site import Site


@dataclass(frozen=True, eq=False)
class SurfaceProblem(Problem):
    """What the base station knows. Its methods take one env's values, or a vector env's with the lanes first.

    `phases` are (N,), in radians. For `surface="star"` they are (3, N): the reflected phases, the transmitted phases,
    and the share of the power that each element reflects.
    """

    kind: ClassVar[str] = "surface"

    observation_space: spaces.Dict
    """One env's own observation space, before any wrapper."""
    action_space: spaces.Box
    """One env's own action space, before any wrapper."""
    n_antennas: int
    """L."""
    n_users: int
    """K."""
    n_elements: int
    """N."""
    max_power: float
    """P, in W. Paths and soundings are shown over the noise's amplitude."""
    objective: Objective
    """What a slot is worth."""
    elements: Elements
    """The surface's hardware."""
    behind: np.ndarray
    """(K,): whether each user is behind the surface."""
    site: Site | None
    """The layout, or None for your own channel."""
    typical_gains: np.ndarray
    """(K, 2): the mean |entry|² of each user's direct path and of any other, over all episodes."""
    steady_shares: np.ndarray
    """(2,): the share of those two gains that stays the same through an episode."""
    csi_error: float | tuple[float, ...] | None
    """σ² for all users or for each, or None where there are soundings."""
    sounded: np.ndarray
    """(M, rows, N): the sounded settings, in the units of an action. M is 0 where the paths are estimated."""
    sounding_noise: float
    """The variance of the noise in each entry of a sounding."""

    @property
    def n_soundings(self) -> int:
        """M, which is 0 where the paths are estimated."""
        return len(self.sounded)

    @property
    def is_exact(self) -> bool:
        """Whether the observation shows the true paths."""
        return self.csi_error is not None and not np.any(self.csi_error)

    @property
    def sounding_phases(self) -> np.ndarray:
        """The M sounded settings, each as `phases`."""
        return self.elements.phases_of(self.sounded)

    @property
    def sides(self) -> np.ndarray:
        """(K,): 0 for a user in front of the surface, and 1 for one behind it."""
        return self.behind.astype(np.int64)

    def paths(self, obs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The observation's estimates of the paths, as complex (K, 1 + N, L)."""
        if self.n_soundings:
            raise InputError("this env shows soundings and no paths; read problem.soundings(obs)")
        return as_complex(obs["paths"])

    def soundings(self, obs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The observation's soundings, as complex (K, M, L)."""
        if not self.n_soundings:
            raise InputError("this env shows paths and no soundings; read problem.paths(obs), or give n_soundings")
        return as_complex(obs["soundings"])

    def action(self, precoder: ArrayLike, phases: ArrayLike) -> np.ndarray:
        """The action that sets these phases, and sends a complex precoder (L, K+1) whose squared norm is its power.

        The common stream's column comes first. A power above `max_power` is scaled down to it.
        """
        settings = self._settings(np.asarray(phases))
        turns = settings[..., : self.elements.n_sides, :]
        turns -= 2 * np.rint(turns / 2)
        return self.setting_action(precoder, settings.clip(-1, 1))

    def setting_action(self, precoder: ArrayLike, settings: np.ndarray) -> np.ndarray:
        """The same for settings (rows, N) that are in the units of an action already."""
        parts = precoder_parts(precoder, self.n_antennas, self.n_users, self.max_power)
        batch = parts.shape[:-3]
        if settings.shape[:-2] != batch:
            raise InputError(f"there are precoders for {batch} lanes, but phases for {settings.shape[:-2]}")
        return np.concatenate([parts.reshape(*batch, -1), settings.reshape(*batch, -1)], axis=-1, dtype=np.float32)

    def channels(self, paths: Array, phases: Array) -> Array:
        """The channels (..., K, L) that complex paths (..., K, 1 + N, L) add up to under these phases.

        The leading axes broadcast. Tensors give a tensor, with gradients.
        """
        expected = self.n_users, 1 + self.n_elements, self.n_antennas
        thetas = coefficients(self.elements, self._settings(phases))[..., self.sides.tolist(), :]
        _, (paths, thetas) = as_tensors(paths, thetas, complex_valued=True)
        if paths.shape[-3:] != expected:
            raise InputError(
                f"paths of shape {tuple(paths.shape)} are not allowed; give complex numbers whose last axes are "
                f"{expected}: user, path and antenna"
            )
        return (thetas[..., None, :] @ paths)[..., 0, :]

    def reward(self, paths: Array, precoder: Array, phases: Array) -> Array:
        """What the env pays (...) for complex precoders (..., L, K+1) and phases, on paths (..., K, 1 + N, L).

        The leading axes broadcast. Tensors give a tensor, with gradients. Rounding to `phase_bits` has none.
        """
        _, (channels, precoder) = as_tensors(self.channels(paths, phases), precoder, complex_valued=True)
        check_precoder(tuple(precoder.shape), self.n_antennas, self.n_users)
        return precoder_reward(self.objective, self.max_power, channels, precoder)

    def reward_label(self) -> tuple[str, str]:
        """The objective's name and unit."""
        return self.objective.label, self.objective.unit

    def signature(self) -> dict[str, list[float]]:
        """What a policy's actions and observations mean."""
        sizes = [self.n_antennas, self.n_users, self.n_elements, self.n_soundings, self.elements.n_sides]
        return {"size (L, K, N, soundings, sides)": [*sizes]}

    def _settings(self, phases: Array) -> Array:
        """`phases` as fresh settings (..., rows, N)."""
        if "complex" in str(getattr(phases, "dtype", "")):
            raise InputError("the phases are complex; give their angles in radians, as numpy.angle does")
        xp, (phases,) = as_tensors(phases)
        expected = (3, self.n_elements) if self.elements.transmits else (self.n_elements,)
        if tuple(phases.shape[-len(expected) :]) != expected:
            rows = ": the reflected phases, the transmitted phases and the reflected shares" * self.elements.transmits
            raise InputError(f"phases of shape {tuple(phases.shape)} are not allowed; give {expected}{rows}")
        if not self.elements.transmits:
            return phases[..., None, :] / math.pi
        return xp.concat([phases[..., :2, :] / math.pi, 2 * phases[..., 2:, :] - 1], axis=-2)
