"""What a level is worth to the viewer. Every kind of utility is scaled to run from 0 to 1 over a video's levels."""

from collections.abc import Sequence

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.ladder.video import Video, level_means

SCORES = "scores"
Utility = str | Sequence[float]


def checked_utility(utility: Utility) -> Utility:
    """One of the names, or a tuple of numbers."""
    listed = utility.tolist() if isinstance(utility, np.ndarray) else utility
    if isinstance(listed, list | tuple):
        return tuple(checks.number(f"utility[{level}]", value) for level, value in enumerate(listed))
    return checks.choice("utility", utility, ("log", "linear", SCORES))


def level_utility(utility: Utility, level_mbps: np.ndarray, video: Video | None = None) -> np.ndarray:
    """The utility (levels,) of levels with these mean bitrates. By scores, it is the mean over the video's tiles."""
    if utility == "log":
        values = np.log(level_mbps / level_mbps[0])
    elif utility == "linear":
        values = level_mbps
    elif utility != SCORES:
        listed = checks.sequence("utility", list(utility), len(level_mbps), "one for each level")
        values = _rising("the utilities", np.array(listed))
    elif video is not None and video.scores is not None:
        values = _rising(f"the mean scores of the video {video.name}", level_means(video.scores))
    else:
        raise InputError(
            'utility="scores" needs videos with scores; give score_name for those in a manifest, or Video(scores=)'
        )
    return _scaled(values, values)


def tile_utility(scores: np.ndarray) -> np.ndarray:
    """A video's scores (..., levels) on the scale of its levels' utilities. A single tile may lie beyond 0 or 1."""
    return _scaled(scores, level_means(scores))


def _rising(what: str, values: np.ndarray) -> np.ndarray:
    if (np.diff(values) < 0).any() or values[-1] == values[0]:
        raise InputError(
            f"{what} are {', '.join(f'{value:g}' for value in values)}; expected them to rise from the lowest level "
            "to the top, so negate a measure of error, or leave a level out with levels="
        )
    return values


def _scaled(values: np.ndarray, by_level: np.ndarray) -> np.ndarray:
    return (values - by_level[0]) / (by_level[-1] - by_level[0])
