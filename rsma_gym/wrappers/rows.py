"""Choosing among like things, such as precoders, tiles or users, each of which has a row of features.

A family's wrapper shows a dict of `rows` (rows, columns) and a `summary` vector. Its action is either some of the rows,
as a `MultiDiscrete`, or numbers from −1 to 1 for every row, as a `Box` of shape (rows,) or (rows, outputs).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.core.arrays import as_scores
from rsma_gym.core.problem import Problem
from rsma_gym.core.transform import Info, Spaces, Transform
from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import fast_kernel, formula, kernel
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.numerics.ranking import LOWEST, top_n
from rsma_gym.registry import family_named

_FIXED = -1  # the place in an action of a weight that is not in it


class RowLayout(NamedTuple):
    """The sizes in a pair of such spaces."""

    n_columns: int
    n_summary: int
    n_outputs: int
    """The numbers that each row is given. Where rows are picked, that is one score."""
    n_picks: int | None
    """The rows to pick, or None where the outputs are the action."""

    @classmethod
    def of(cls, spaces: Spaces, user: str) -> Self:
        """Read the spaces, or tell `user` that they have no rows."""
        observations, actions = spaces
        parts = observations.spaces if isinstance(observations, gym.spaces.Dict) else {}
        shapes = {name: part.shape or () for name, part in parts.items()}
        if {name: len(shape) for name, shape in shapes.items()} == {"rows": 2, "summary": 1}:
            (n_rows, n_columns), (n_summary,) = shapes["rows"], shapes["summary"]
            if isinstance(actions, gym.spaces.MultiDiscrete) and {*actions.nvec} == {n_rows}:
                return cls(n_columns, n_summary, 1, len(actions.nvec))
            is_box = isinstance(actions, gym.spaces.Box)
            if is_box and actions == gym.spaces.Box(-1, 1, (n_rows, *(actions.shape or ())[1:2])):
                return cls(n_columns, n_summary, gym.spaces.flatdim(actions) // n_rows, None)
        raise InputError(
            f"{user} needs a table of rows, and an action that picks rows or gives each some numbers from −1 to 1, but "
            f"the spaces are {observations} and {actions}; use action='rows'"
        )


class Weights(Transform[Problem]):
    """Shows only the `summary`, and takes the weights of a linear score over the rows' columns, each from −1 to 1.

    Where rows are picked, those with the best scores are, and the episode's seed breaks ties. Otherwise each of a row's
    outputs has weights of its own, output after output, and is the tanh of its score. The columns in the family's
    `fixed_weights` are not in the action.
    """

    reads_scenario = False
    fits_any_scenario = True

    def __init__(self, problem: Problem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self._layout = layout = RowLayout.of(spaces, "the wrapper weights")
        fixed = family_named(problem.kind).fixed_weights
        free = [column for column in range(layout.n_columns) if column not in fixed]
        if len(free) + len(fixed) != layout.n_columns:
            raise InputError(f"fixed_weights={fixed} is not allowed; give columns from 0 to {layout.n_columns - 1}")
        # A tuple's length is known when a kernel compiles, which lets it score several rows at once.
        self._places = tuple(_FIXED if column in fixed else free.index(column) for column in range(layout.n_columns))
        self._weights = np.zeros(layout.n_columns, np.float32)
        self._weights[list(fixed)] = list(fixed.values())
        self._rows_shape = (n_lanes, *self.observation_space["rows"].shape)
        self._rows = np.zeros(self._rows_shape, np.float32)
        self._shape = (n_lanes, *self.action_space.shape)
        self._chosen_shape = (n_lanes, layout.n_outputs * len(free))
        self._score_outputs, self._pick_rows = Specialised(_score_outputs), Specialised(_pick_rows)
        self._streams = Streams(n_lanes, Purpose.WRAPPER)
        self.observation_space = self.observation_space["summary"]
        self.action_space = gym.spaces.Box(-1, 1, self._chosen_shape[1:], np.float32)

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        self._streams.seed(lanes, seeds)

    def observation(self, obs: dict[str, Any], info: Info) -> np.ndarray:
        rows = np.ascontiguousarray(obs["rows"], np.float32)
        if rows.shape != self._rows_shape:
            raise InputError(f"the wrapper weights was shown rows of shape {rows.shape}; give {self._rows_shape}")
        self._rows = rows
        return obs["summary"]

    def action(self, actions: ArrayLike) -> np.ndarray:
        chosen = as_scores(actions, self._chosen_shape, "the weights of the rows' columns")
        if self._layout.n_picks is None:
            scores = np.empty(self._shape, np.float32)
            self._score_outputs.call(self._rows, chosen, self._places, self._weights, scores)
            return np.tanh(scores, scores)
        picks = np.zeros(self._shape, np.int64)
        handles = self._streams.handles
        self._pick_rows.call(self.playing, self._rows, chosen, self._places, self._weights, handles, picks)
        return picks


@kernel
def _score_outputs(
    rows: np.ndarray, chosen: np.ndarray, places: tuple[int, ...], weights: np.ndarray, scores: np.ndarray
) -> None:
    """Write the `scores` of all rows, which are (lanes, rows) or (lanes, rows, outputs)."""
    n_lanes, n_rows, _ = rows.shape
    by_output = scores.reshape(n_lanes, n_rows, -1)
    n_outputs = by_output.shape[2]
    n_free = chosen.shape[1] // n_outputs
    of_output = np.empty(n_rows)
    for lane in range(n_lanes):
        for output in range(n_outputs):
            _score(rows[lane], chosen[lane, output * n_free :], places, weights, of_output)
            for row in range(n_rows):
                by_output[lane, row, output] = of_output[row]


@kernel
def _pick_rows(
    lanes: np.ndarray,
    rows: np.ndarray,
    chosen: np.ndarray,
    places: tuple[int, ...],
    weights: np.ndarray,
    handles: np.ndarray,
    picks: np.ndarray,
) -> None:
    """Write the `picks` of `lanes`, which are their rows with the best scores."""
    scores, shortlist = np.empty(rows.shape[1]), np.empty(rows.shape[1], np.int64)
    for lane in lanes:
        _score(rows[lane], chosen[lane], places, weights, scores)
        # `top_n` passes over its scores twice for each pick, so it gets only those that have a chance.
        least, n_listed = _reached_by(picks.shape[1], scores), 0
        for row in range(len(scores)):
            if scores[row] >= least:
                shortlist[n_listed], scores[n_listed] = row, scores[row]
                n_listed += 1
        top_n(scores[:n_listed], handles, lane, picks[lane])
        for place in range(picks.shape[1]):
            picks[lane, place] = shortlist[picks[lane, place]]


@fast_kernel
def _reached_by(count: int, scores: np.ndarray) -> float:
    """A high value that at least `count` of the scores reach: the least of the best scores in so many parts."""
    least, size = -LOWEST, len(scores) // count
    for part in range(count):
        best, in_part = LOWEST, scores[part * size :]
        for i in range(size):
            best = in_part[i] if in_part[i] > best else best
        least = min(least, best)
    return least


@formula
def _score(
    rows: np.ndarray, chosen: np.ndarray, places: tuple[int, ...], weights: np.ndarray, scores: np.ndarray
) -> None:
    """Write a score for each of one lane's `rows`. Rows that are equal get exactly the same.

    `weights` holds the fixed weights. Each other column first gets its weight from its place in `chosen`.
    """
    n_columns, entries = len(places), rows.ravel()
    for column in range(n_columns):
        if places[column] != _FIXED:
            weights[column] = chosen[places[column]]
    for row in range(len(scores)):
        score = np.float32(0)
        for column in range(n_columns):
            score += entries[row * n_columns + column] * weights[column]
        scores[row] = score
