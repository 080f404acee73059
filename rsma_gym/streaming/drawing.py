"""A picture of a streaming episode: the frame just played, and what has arrived of the frames to come."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from rsma_gym.core.canvas import BLUE, Canvas
from rsma_gym.streaming.simulator import StreamingSimulator
from rsma_gym.video.viewport import outline

_TILE_COLOURS = {"not received": "#DCDCDC", "received": "#8FD3BC", "in view but missing": "#F0A070"}
_MOST_FRAMES = 6


class Painter:
    """Draws one lane as an RGB array each time it is called."""

    def __init__(self, simulator: StreamingSimulator, lane: int, name: str) -> None:
        self._simulator, self._lane, self._name = simulator, lane, name
        self._figure = Figure(figsize=(9.6, 3.84), dpi=100)
        self._title = self._figure.suptitle("")
        layout = self._figure.add_gridspec(3, 3, width_ratios=[3.6, 1, 1], left=0.07, right=0.99, top=0.84, bottom=0.2)
        layout.update(wspace=0.06, hspace=0.35)
        main = self._figure.add_subplot(layout[:, 0])
        self._panels = [self._panel(main)]
        main.set(xticks=range(-180, 181, 60), yticks=range(-90, 91, 45), xlabel="yaw (°)", ylabel="pitch (°)")
        main.set_title("frame just played", fontsize=9, pad=3)
        for depth in range(min(simulator.problem.max_window + 1, _MOST_FRAMES)):
            axes = self._figure.add_subplot(layout[depth // 2, 1 + depth % 2], xticks=[], yticks=[])
            axes.set_title(f"{depth + 1} ahead", fontsize=9, pad=3)
            self._panels.append(self._panel(axes))
        patches = [Patch(facecolor=colour, edgecolor="0.6", label=label) for label, colour in _TILE_COLOURS.items()]
        self._figure.legend(handles=[*self._panels[0][1:], *patches], loc="lower center", ncols=5, frameon=False)
        self._canvas = Canvas(self._figure, [self._title, *(artist for panel in self._panels for artist in panel)])

    def _panel(self, axes: Axes) -> tuple[QuadMesh, Line2D, Line2D]:
        grid = self._simulator.problem.grid
        edges = np.linspace(-180, 180, grid.n_columns + 1), np.linspace(90, -90, grid.n_rows + 1)
        colours = ListedColormap(list(_TILE_COLOURS.values()))
        tiles = np.zeros((grid.n_rows, grid.n_columns))
        mesh = axes.pcolormesh(*edges, tiles, cmap=colours, vmin=0, vmax=2, edgecolors="white", linewidth=0.5)
        axes.set(xlim=(-180, 180), ylim=(-90, 90), frame_on=False)
        (true,) = axes.plot([], [], color="black", lw=1.3, label="true viewport")
        (predicted,) = axes.plot([], [], "--", color=BLUE, lw=1.3, label="predicted")
        return mesh, true, predicted

    def __call__(self) -> np.ndarray:
        simulator, lane, grid = self._simulator, self._lane, self._simulator.problem.grid
        obs, slot = simulator.observation, int(simulator.elapsed[lane])
        mesh, true, _ = self._panels[0]
        if slot:
            pose, played = simulator.future_poses(-1)[lane, 0], simulator.tiles.played[lane]
            mesh.set_array(np.where(played, 1, 2 * (grid.weights(pose) > 0)))
            true.set_data(*outline(pose, grid.fov_deg))
        else:
            mesh.set_array(np.zeros((grid.n_rows, grid.n_columns)))
            true.set_data([], [])
        frames = zip(obs["received"][lane], simulator.future_poses()[lane], obs["predicted"][lane], strict=True)
        for (mesh, true, predicted), (received, pose, guess) in zip(self._panels[1:], frames, strict=False):
            mesh.set_array(received)
            true.set_data(*outline(pose, grid.fov_deg))
            predicted.set_data(*outline(guess, grid.fov_deg))
        outcome = f"frame {slot - 1}: QoE {simulator.reward[lane]:.3f}" if slot else "before the first frame"
        self._title.set_text(f"{self._name} {outcome}; link now in state {obs['link'][lane]}".strip())
        return self._canvas.pixels()
