"""A picture of a beamforming slot: the pattern of each stream's beam, the users' rates, and any map."""

import numpy as np
from matplotlib.figure import Figure

from rsma_gym.beamforming.simulator import BeamformingSimulator
from rsma_gym.core.canvas import GREY, Canvas
from rsma_gym.radio.beams import squared
from rsma_gym.radio.drawing import RateBars, slot_title, user_colours
from rsma_gym.radio.geometry import steering
from rsma_gym.radio.places.drawing import map_beside

_ANGLES = np.radians(np.linspace(-90, 90, 721))
_RANGE_DB = 40  # of the patterns, below the whole power in one beam


class Painter:
    """Draws the slot that was played last. An array of unknown geometry is drawn as one row."""

    def __init__(self, simulator: BeamformingSimulator, lane: int, name: str) -> None:
        self._simulator, self._lane, self._name = simulator, lane, name
        problem = simulator.problem
        self._responses = steering(_ANGLES, np.zeros_like(_ANGLES), problem.array_shape or (1, problem.n_antennas))
        colours = user_colours(problem.n_users)

        figure = Figure(figsize=(9.6, 3.6), dpi=100)
        self._title = figure.suptitle("")
        beams = figure.add_axes((0.03, -0.17, 0.5, 1.15), projection="polar")
        beams.set(theta_zero_location="N", theta_direction=-1, thetamin=-90, thetamax=90)
        beams.set(ylim=(-_RANGE_DB, 0), yticks=range(10 - _RANGE_DB, 1, 10))
        beams.tick_params(labelsize=8)
        figure.text(0.28, 0.015, "power sent in each direction (dB, relative to the most possible)", ha="center")
        self._common_area = beams.fill(_ANGLES, 0 * _ANGLES, color=GREY, alpha=0.7, linewidth=0)[0]
        self._lines = [beams.plot(_ANGLES, 0 * _ANGLES, color=colour)[0] for colour in colours]

        self._rates = RateBars(figure.add_axes((0.62, 0.14, 0.36, 0.66)), colours)
        moving = [self._title, self._common_area, *self._lines, *self._rates.moving]
        self._map = None
        if problem.placement:
            beams.set(theta_direction=1)  # as seen from above, like the map
            self._map = map_beside(figure, problem.placement, colours)
            moving += self._map.moving
        self._canvas = Canvas(figure, moving)

    def __call__(self) -> np.ndarray:
        simulator, lane = self._simulator, self._lane
        problem, info, slot = simulator.problem, simulator.info.lane(lane), int(simulator.elapsed[lane])
        precoder = simulator.actions[lane].view(complex)[..., 0]
        patterns = squared(self._responses @ precoder).T / (problem.n_antennas * max(squared(precoder).sum(), 1))
        common_db, *private_db = 10 * np.log10(np.maximum(patterns, 10 ** (-_RANGE_DB / 10)))
        self._common_area.set_xy([(0, -_RANGE_DB), *zip(_ANGLES, common_db, strict=True)])
        for line, pattern in zip(self._lines, private_db, strict=True):
            line.set_ydata(pattern)
        self._rates.show(info, is_new_episode=slot == 0)
        if self._map and (places := simulator.places()) is not None:
            self._map.show(places[lane])
        self._title.set_text(slot_title(self._name, slot, problem.reward_label(), simulator.reward[lane]))
        return self._canvas.pixels()
