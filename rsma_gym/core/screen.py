"""The render modes that every shell shares."""

import time
from typing import Any

import gymnasium as gym
import numpy as np

from rsma_gym.core import checks

METADATA: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "render_fps": 5}


class Screen:
    """Hands a picture back under "rgb_array", and shows it in a Matplotlib window under "human"."""

    def __init__(self, render_mode: str | None) -> None:
        self.mode = checks.choice("render_mode", render_mode, [None, *METADATA["render_modes"]])
        self._image: Any = None
        self._shown_at = 0.0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_image": None}  # a copy opens its own window

    def is_off(self) -> bool:
        """Whether there is no render mode, which is worth a warning to whoever calls `render`."""
        if self.mode is None:
            gym.logger.warn("render() draws nothing; make the env with render_mode='rgb_array'")
        return self.mode is None

    def present(self, picture: np.ndarray) -> np.ndarray | None:
        """What `render` returns."""
        if self.mode != "human":
            return picture
        if self._image is None:
            self._open(picture)
        self._image.set_data(picture)
        canvas = self._image.figure.canvas
        if canvas.required_interactive_framework:
            canvas.draw_idle()
            wait_s = self._shown_at + 1 / METADATA["render_fps"] - time.monotonic()
            canvas.start_event_loop(max(wait_s, 0.001))
            self._shown_at = time.monotonic()
        return None

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._image is not None:
            from matplotlib import pyplot

            pyplot.close(self._image.figure)
            self._image = None

    def _open(self, picture: np.ndarray) -> None:
        from matplotlib import pyplot

        figure = pyplot.figure()
        self._image = figure.figimage(picture, resize=True)
        if figure.canvas.required_interactive_framework:
            figure.show()
        else:
            gym.logger.warn("there is no display to open a window on; use render_mode='rgb_array'")
