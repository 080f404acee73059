"""A picture of a quality-ladder episode: the segment just downloaded, the crowd of the next, and the buffer."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Colormap, ListedColormap
from matplotlib.figure import Figure

from rsma_gym.core.canvas import BLUE, ORANGE, Canvas
from rsma_gym.ladder.content import frames_per_segment
from rsma_gym.ladder.simulator import LadderSimulator
from rsma_gym.video.viewport import outline


class Painter:
    """Call it for the present state of one lane, as an RGB array."""

    def __init__(self, simulator: LadderSimulator, lane: int, name: str) -> None:
        self._simulator, self._lane, self._name = simulator, lane, name
        problem = simulator.problem
        figure = Figure(figsize=(9.6, 3.84), dpi=100)
        self._title = figure.suptitle("")

        main = figure.add_axes((0.07, 0.2, 0.52, 0.65), xlabel="yaw (°)", ylabel="pitch (°)")
        main.set(xticks=range(-180, 181, 60), yticks=range(-90, 91, 45))
        greens = ListedColormap(colormaps["Greens"](np.linspace(0.08, 0.62, problem.n_levels)))
        self._levels = self._tiles(main, "the segment just downloaded", greens, (-0.5, problem.n_levels - 0.5))
        scale = figure.add_axes((0.6, 0.2, 0.012, 0.65))
        figure.colorbar(self._levels, scale, ticks=range(problem.n_levels), label="level")
        (self._later,) = main.plot([], [], color="black", lw=1.5, label="where the viewer will look in it")
        (self._now,) = main.plot([], [], "--", color=BLUE, lw=1.5, label="where the viewer looks now")

        ahead = figure.add_axes((0.7, 0.47, 0.28, 0.38), xticks=[], yticks=[])
        self._crowd = self._tiles(ahead, "the crowd in the next segment", colormaps["Greys"], (-0.15, 1.3))
        gauge = figure.add_axes((0.7, 0.2, 0.28, 0.09), xlim=(0, problem.max_buffer_s), yticks=[])
        gauge.set_title("buffer (s)", fontsize=9, pad=3)
        (self._buffer,) = gauge.barh([0], [0], color=ORANGE)
        figure.legend(handles=[self._later, self._now], loc="lower center", ncols=2, frameon=False)
        self._canvas = Canvas(figure, [self._title, self._levels, self._later, self._now, self._crowd, self._buffer])

    def _tiles(self, axes: Axes, title: str, colours: Colormap, limits: tuple[float, float]) -> QuadMesh:
        grid = self._simulator.problem.grid
        axes.set(xlim=(-180, 180), ylim=(-90, 90), frame_on=False)
        axes.set_title(title, fontsize=9, pad=3)
        edges = np.linspace(-180, 180, grid.n_columns + 1), np.linspace(90, -90, grid.n_rows + 1)
        blank = np.zeros((grid.n_rows, grid.n_columns))
        return axes.pcolormesh(*edges, blank, cmap=colours, clim=limits, edgecolors="white", linewidth=0.5)

    def __call__(self) -> np.ndarray:
        simulator, lane, problem = self._simulator, self._lane, self._simulator.problem
        obs = {key: value[lane] for key, value in simulator.observation.items()}
        done = int(simulator.elapsed[lane])
        self._levels.set_array(obs["last_levels"])
        self._crowd.set_array(obs["crowd"] / (obs["crowd"].max() or 1))
        self._now.set_data(*outline(obs["pose"], problem.grid.fov_deg))
        self._buffer.set_width(obs["buffer_s"][0])
        if done:
            content, n_frames = simulator.videos.content, frames_per_segment(problem.segment_s)
            middle = (content.viewing_start[lane] + done - 1) * n_frames + n_frames // 2
            self._later.set_data(*outline(content.poses[middle], problem.grid.fov_deg))
            info = simulator.info.lane(lane)
            outcome = (
                f"segment {done - 1}: quality {info['quality']:.2f}, {info['megabits']:.1f} Mbit "
                f"in {info['download_s']:.2f} s, stall {info['stall_s']:.2f} s"
            )
        else:
            self._later.set_data([], [])
            outcome = "before the first segment"
        self._title.set_text(f"{self._name} {outcome}".strip())
        return self._canvas.pixels()
