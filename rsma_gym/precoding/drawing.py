"""A picture of a precoding episode: the sensed rates, the power against the budget, and the queue."""

import math
from collections import deque

import numpy as np
from matplotlib.figure import Figure

from rsma_gym.core.canvas import BLUE, GREY, ORANGE, Canvas
from rsma_gym.precoding.simulator import PrecodingSimulator

_SLOTS_SHOWN, _SCROLL = 100, 25
_MOST_LABELS = 6


class Painter:
    """The plots over time hold the slots in which it was called."""

    def __init__(self, simulator: PrecodingSimulator, lane: int, name: str) -> None:
        self._simulator, self._lane, self._name = simulator, lane, name
        self._history: deque[tuple[int, float, float, float]] = deque(maxlen=_SLOTS_SHOWN)
        problem = simulator.lane_problem(lane)
        self._figure = Figure(figsize=(9.6, 3.2), dpi=100)
        self._figure.subplots_adjust(0.06, 0.16, 0.98, 0.78, wspace=0.25)
        self._axes = rates, power, queue = self._figure.subplots(1, 3, width_ratios=[2, 3, 3])
        self._title = self._figure.suptitle("")
        self._bars = rates.bar(range(problem.n_sensed), np.zeros(problem.n_sensed))
        rates.set(title="sensed rates (bit/s/Hz)", ylim=(0, 1), xticks=[])
        rates.set_xlabel("precoder (blue: chosen)", labelpad=20)
        places = range(problem.n_sensed if problem.n_sensed <= _MOST_LABELS else 0)
        self._labels = [rates.text(x, -0.09, "", ha="center", transform=rates.get_xaxis_transform()) for x in places]
        self._lines = [
            *power.plot([], [], ".", color=GREY, label="slot"),
            *power.plot([], [], color=BLUE, label="average"),
            *queue.plot([], [], color=BLUE),
        ]
        power.axhline(problem.power_budget, color=ORANGE, ls="--", label="budget")
        low, high = min(problem.powers.min(), problem.power_budget), max(problem.powers.max(), problem.power_budget)
        margin = 0.05 * (high - low) + 0.01 * high
        power.set(title="power (W)", xlabel="slot", ylim=(low - margin, high + 3 * margin))
        power.legend(loc="upper center", ncols=3, frameon=False, fontsize=8, borderaxespad=0.1)
        queue.set(title="power queue (W)", xlabel="slot", ylim=(0, 1))
        self._canvas = Canvas(self._figure, [self._title, *self._bars, *self._labels, *self._lines])

    def __call__(self) -> np.ndarray:
        simulator, lane = self._simulator, self._lane
        info, slot = simulator.info.lane(lane), int(simulator.elapsed[lane])
        while self._history and self._history[-1][0] >= slot:
            self._history.pop()
        if slot:
            self._history.append((slot, info["power"], simulator.batch.energy[lane] / slot, info["queue"]))
        rates, power, queue = self._axes
        for bar, index, rate in zip(self._bars, info["sensed"], info["sensed_rates"], strict=True):
            bar.set(height=rate, color=BLUE if index == info["chosen"] else GREY)
        for label, index in zip(self._labels, info["sensed"], strict=False):
            label.set_text(str(index) if slot else "")
        slots, *series = np.reshape(self._history, (-1, 4)).T
        for line, values in zip(self._lines, series, strict=True):
            line.set_data(slots, values)
        for axes in (power, queue):
            last = max(_SCROLL * math.ceil(slot / _SCROLL), _SLOTS_SHOWN)
            axes.set_xlim(last - _SLOTS_SHOWN, last)
        # The scales only grow within an episode, so that frames can be compared.
        for axes, peak in ((rates, info["sensed_rates"].max()), (queue, info["queue"])):
            top = axes.get_ylim()[1] if slot else 1
            axes.set_ylim(0, top if peak <= top else 1.4 * peak)
        label, unit = simulator.problem.reward_label()
        outcome = f"slot {slot}: {label} {simulator.reward[lane]:.2f} {unit}" if slot else "before the first slot"
        self._title.set_text(f"{self._name} {outcome}".strip())
        return self._canvas.pixels()
