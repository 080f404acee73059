"""A map of the base station and its users, for renderings."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from rsma_gym.core.canvas import GREY
from rsma_gym.radio.places.arrays import UprightArray
from rsma_gym.radio.places.placement import Placement

_ARROW_POINTS = 20
_MARGIN = 0.15  # of the map's width, on each side
_LEAST_WIDTH_M = 1.0
_PANEL_INCHES, _LABEL_INCHES = 3.4, 0.85  # the width that a map adds to a figure, and its y axis's part of that


class PlaceMap:
    """Draws the places from above on `axes`. Give `moving` to the `Canvas`, and call `show` for each frame."""

    def __init__(self, axes: Axes, placement: Placement, colours: Sequence[ColorType]) -> None:
        """`colours` has one for each user."""
        self._axes = axes
        self._fixed_points = placement.possible_places()[:, :2]
        axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
        axes.tick_params(labelsize=8)
        if placement.area is not None:
            axes.fill(*placement.area.outline()[:, :2].T, color=GREY, alpha=0.35, linewidth=0)
        self._dots = axes.scatter(np.zeros(len(colours)), np.zeros(len(colours)), s=25, color=colours, zorder=3)
        self._numbers = [
            axes.annotate(str(user + 1), (0, 0), (3, 3), textcoords="offset points", fontsize=8)
            for user in range(len(colours))
        ]
        self.moving: list[Artist] = [self._dots, *self._numbers]
        self.mark(placement.base_station, "base station", "^")

    def mark(self, array: UprightArray, label: str, marker: str = "s") -> None:
        """Add an array, with an arrow in the direction that it faces."""
        axes, (x, y, _), facing = self._axes, array.position, math.radians(array.facing_deg)
        axes.plot(x, y, marker=marker, color="black", linestyle="none", label=label)
        tip = _ARROW_POINTS * math.cos(facing), _ARROW_POINTS * math.sin(facing)
        axes.annotate("", (x, y), tip, textcoords="offset points", arrowprops={"arrowstyle": "<-"})
        axes.legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False, fontsize=9, handletextpad=0)
        self._fixed_points = np.vstack([self._fixed_points, (x, y)])
        self._frame(self._fixed_points)

    def show(self, places: np.ndarray) -> None:
        """Move the users to `places` (K, 3). The map widens if one of them lies outside it."""
        points = places[:, :2]
        self._dots.set_offsets(points)
        for number, (x, y) in zip(self._numbers, points, strict=True):
            number.xy = x, y
        if not all(self._axes.viewLim.contains(x, y) for x, y in points):
            self._frame(np.vstack([self._fixed_points, points]))

    def _frame(self, points: np.ndarray) -> None:
        """Show a square that holds all `points` (n, 2)."""
        least, most = points.min(axis=0), points.max(axis=0)
        (x, y), reach = (least + most) / 2, (0.5 + _MARGIN) * max((most - least).max(), _LEAST_WIDTH_M)
        self._axes.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach))


def map_beside(figure: Figure, placement: Placement, colours: Sequence[ColorType]) -> PlaceMap:
    """Widen a finished figure by a map on its right."""
    width, height = figure.get_size_inches()
    whole = width + _PANEL_INCHES
    figure.set_size_inches(whole, height)
    for axes in figure.axes:
        left, bottom, across, up = axes.get_position(original=True).bounds
        axes.set_position((left * width / whole, bottom, across * width / whole, up))
    for text in figure.texts:
        text.set_x(text.get_position()[0] * width / whole)
    place = (width + _LABEL_INCHES) / whole, 0.14, (_PANEL_INCHES - _LABEL_INCHES) / whole, 0.66
    return PlaceMap(figure.add_axes(place), placement, colours)
