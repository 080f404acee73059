"""Arrays at the border with users: checked on the way in, fresh or read-only on the way out."""

from typing import Any

import numpy as np

from rsma_gym.core import InputError

Observation = np.ndarray | dict[str, np.ndarray]


def copy_lane(observation: Observation, lane: int) -> Any:
    if isinstance(observation, dict):
        return {key: part[lane].copy() if part.ndim > 1 else part[lane] for key, part in observation.items()}
    return observation[lane].copy()


def copy_batch(observation: Observation) -> Any:
    if isinstance(observation, dict):
        return {key: part.copy() for key, part in observation.items()}
    return observation.copy()


def with_lane_axis(value: Any) -> Any:
    """One env's array, or dict of arrays, as a batch of one."""
    if isinstance(value, dict):
        return {key: np.asarray(part)[None] for key, part in value.items()}
    return np.asarray(value)[None]


def as_action(actions: Any, shape: tuple[int, ...], meaning: str) -> np.ndarray:
    """`actions` as a numeric array of this shape."""
    try:
        array = np.asarray(actions)
    except ValueError:  # ragged
        array = np.asarray(None)
    if array.shape != shape or array.dtype.kind not in "iuf":
        arrived = repr(actions) if array.size <= 12 else f"of shape {array.shape} and type {array.dtype}"
        raise InputError(f"the action {arrived} is not allowed; give {meaning}, in shape {shape}")
    return array


def as_scores(actions: Any, shape: tuple[int, ...], meaning: str) -> np.ndarray:
    """`actions` as a fresh float64 array of this shape, within [−1, 1]."""
    scores = as_action(actions, shape, meaning).astype(np.float64, "C")
    # `argmin` and `argmax` point to a NaN if there is one. On a few numbers they take a tenth of the time of `min`.
    if not -1 <= scores.item(scores.argmin()) <= scores.item(scores.argmax()) <= 1:
        raise InputError(f"the action holds {scores[~(abs(scores) <= 1)][0]}; give {meaning}, from −1 to 1")
    return scores


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


class Frozen:
    """For frozen dataclasses: keeps their arrays read-only, which a pickle would undo."""

    def __post_init__(self) -> None:
        self.__setstate__(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({k: read_only(v) if isinstance(v, np.ndarray) else v for k, v in state.items()})


class SharesArrays:
    """For objects that hand their arrays to kernels under second names. A copy that parted those would play wrongly."""

    def __getstate__(self) -> tuple[dict[str, Any], np.ndarray, np.ndarray]:
        probe = np.zeros(1)
        return vars(self), probe, probe

    def __setstate__(self, state: tuple[dict[str, Any], np.ndarray, np.ndarray]) -> None:
        attributes, probe, same_probe = state
        if probe is not same_probe:
            raise InputError(
                f"this copy of a {type(self).__name__} has lost the links between its arrays, as happens in "
                "joblib.dump; save it with pickle or cloudpickle"
            )
        vars(self).update(attributes)
