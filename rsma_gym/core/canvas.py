"""A Matplotlib figure as an RGB array, with no display."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#B8B8B8"


class Canvas:
    """Redraws only the `moving` artists. Ticks and labels cost far more, so they wait for a change of limits."""

    def __init__(self, figure: Figure, moving: Iterable[Any]) -> None:
        self._figure, self._moving = figure, list(moving)
        for artist in self._moving:
            artist.set_animated(True)
        self._limits: list[Any] = []

    def pixels(self) -> np.ndarray:
        figure = self._figure
        limits = [axes.viewLim.bounds for axes in figure.axes]
        if limits != self._limits or not isinstance(figure.canvas, FigureCanvasAgg):  # a pickle drops the canvas
            FigureCanvasAgg(figure).draw()
            self._limits, self._background = limits, self._buffer().copy()
        self._buffer()[...] = self._background
        for artist in self._moving:
            figure.draw_artist(artist)
        return self._buffer()[..., :3].copy()

    def _buffer(self) -> np.ndarray:
        canvas: Any = self._figure.canvas
        return np.asarray(canvas.buffer_rgba())
