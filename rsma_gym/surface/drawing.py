"""A picture of a slot with a surface: the map, where the surface sends its power, and the users' rates."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from rsma_gym.core.canvas import BLUE, Canvas
from rsma_gym.radio.beams import squared
from rsma_gym.radio.drawing import RateBars, slot_title, user_colours
from rsma_gym.radio.geometry import phase_ramps
from rsma_gym.radio.places.drawing import PlaceMap
from rsma_gym.surface.elements import coefficients
from rsma_gym.surface.generated import GeneratedPaths
from rsma_gym.surface.simulator import SurfaceSimulator
from rsma_gym.surface.site import Site

_RANGE_DB = 30  # of the pattern, below all elements in phase
_STEP_DEG = 2


class Painter:
    """Draws the slot that was played last. Your own channel has no places, so it gets the elements' phases instead."""

    def __init__(self, simulator: SurfaceSimulator, lane: int, name: str) -> None:
        self._simulator, self._lane, self._name = simulator, lane, name
        problem, site = simulator.problem, simulator.problem.site
        colours = user_colours(problem.n_users)
        figure = Figure(figsize=(9.6, 3.6), dpi=100)
        self._title = figure.suptitle("")
        self._rates = RateBars(figure.add_axes((0.77, 0.14, 0.22, 0.66)), colours, n_key_columns=1)
        moving: list[Artist] = [self._title, *self._rates.moving]
        if site is None:
            axes = figure.add_axes((0.08, 0.14, 0.6, 0.66), xlabel="element", ylabel="reflected phase (°)")
            axes.set(xlim=(0, problem.n_elements + 1), ylim=(-10, 370), yticks=range(0, 361, 90))
            (self._phases,) = axes.plot(
                np.arange(problem.n_elements) + 1, np.zeros(problem.n_elements), ".", color=BLUE
            )
            moving.append(self._phases)
        else:
            self._map = PlaceMap(figure.add_axes((0.07, 0.14, 0.25, 0.66)), site.placement, colours)
            self._map.mark(site.surface, "surface")
            self._pattern = _Pattern(figure.add_axes((0.39, 0.14, 0.29, 0.66)), site, problem.elements.n_sides, colours)
            moving += [*self._map.moving, *self._pattern.moving]
        self._canvas = Canvas(figure, moving)

    def __call__(self) -> np.ndarray:
        simulator, lane, problem = self._simulator, self._lane, self._simulator.problem
        slot, n_rows, source = int(simulator.elapsed[lane]), problem.elements.n_rows, simulator.source
        setting = simulator.actions[lane, simulator.actions.shape[1] - n_rows * problem.n_elements :]
        thetas = coefficients(problem.elements, setting.reshape(n_rows, problem.n_elements))[:, 1:]
        if isinstance(source, GeneratedPaths):
            self._map.show(source.places[lane])
            self._pattern.show(thetas * (slot > 0), source.places[lane])
        else:
            self._phases.set_ydata(np.angle(thetas[0], deg=True).round() % 360)
        self._rates.show(simulator.info.lane(lane), is_new_episode=slot == 0)
        self._title.set_text(slot_title(self._name, slot, problem.reward_label(), simulator.reward[lane]))
        return self._canvas.pixels()


class _Pattern:
    """The power that the surface passes on in each direction, of a wave along its line of sight to the base station."""

    def __init__(self, axes: Axes, site: Site, n_sides: int, colours: list[ColorType]) -> None:
        self._site, widest = site, 90 * n_sides
        azimuths, elevations = (np.radians(np.arange(-most, most + 1, _STEP_DEG)) for most in (widest, 90))
        self._sides = (abs(azimuths) > np.pi / 2 + 1e-9).astype(int)
        rows, columns = site.surface.shape
        self._up = phase_ramps(np.sin(elevations), np.arange(rows))
        self._along = phase_ramps(np.outer(np.cos(elevations), np.sin(azimuths)), np.arange(columns))
        blank = np.zeros((len(elevations), len(azimuths)))
        extent = -widest, widest, -90, 90
        self._image = axes.imshow(blank, "Greys", origin="lower", extent=extent, aspect="auto", vmin=-_RANGE_DB, vmax=0)
        axes.set(xlabel="azimuth from the surface's front (°)", ylabel="elevation (°)", yticks=range(-90, 91, 45))
        axes.set(xticks=np.linspace(-widest, widest, 5))
        axes.set_title("power that the surface sends\n(dB, relative to the most possible)", fontsize=9)
        axes.tick_params(labelsize=8)
        axes.figure.colorbar(self._image, ax=axes, fraction=0.05, pad=0.02).ax.tick_params(labelsize=8)
        zeros = np.zeros(len(colours))
        self._users = axes.scatter(zeros, zeros, s=90, facecolors="none", edgecolors=colours, linewidths=2)
        self.moving: list[Artist] = [self._image, self._users]

    def show(self, thetas: np.ndarray, places: np.ndarray) -> None:
        """Draw the pattern of the coefficients (sides, N), and ring the users' directions."""
        surface, incoming = self._site.surface, self._site.incoming
        by_column = self._up @ (thetas * incoming).reshape(len(thetas), *surface.shape)
        amplitudes = (self._along * by_column[self._sides].swapaxes(0, 1)).sum(axis=-1) / max(len(incoming), 1)
        self._image.set_data(10 * np.log10(np.maximum(squared(amplitudes), 10 ** (-_RANGE_DB / 10))))
        self._users.set_offsets(np.degrees(np.column_stack(surface.angles(places))))
