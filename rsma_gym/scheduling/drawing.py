"""A picture of a scheduling slot: the frames that wait, against their deadlines, and the streams that were sent."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from rsma_gym.core.canvas import BLUE, GREY, ORANGE, Canvas
from rsma_gym.radio.places.drawing import map_beside
from rsma_gym.scheduling.problem import COMMON, PRIVATE
from rsma_gym.scheduling.simulator import SchedulingSimulator

_MS_PER_S = 1000
_AREA_PER_RATE, _LARGEST_AREA = 16, 600  # in points², for what 1 bit/s/Hz carries in a slot
_LEAST_SCALE = 10.0  # in bit/s/Hz


def _legend_above(axes: Axes, keys: Sequence[Artist]) -> None:
    axes.legend(
        handles=keys, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False, fontsize=9, columnspacing=1
    )


class Painter:
    """Draws the slot that was played last, and the queues that it left. Each user has a row."""

    def __init__(self, simulator: SchedulingSimulator, lane: int, name: str) -> None:
        self._simulator, self._lane, self._name = simulator, lane, name
        problem = simulator.problem
        users, self._slot_ms = np.arange(1, problem.n_users + 1), problem.slot_s * _MS_PER_S

        figure = Figure(figsize=(9.6, 3.6), dpi=100)
        self._title = figure.suptitle("")
        queues = figure.add_axes((0.06, 0.14, 0.48, 0.66), visible=problem.has_frames)
        longest_ms = problem.deadline_slots * self._slot_ms
        queues.set(xlabel="time left to send the frame (ms)", xlim=(1.07 * longest_ms, -0.07 * longest_ms))
        queues.axvline(0, color="black", linewidth=1)
        self._frames = queues.scatter([], [], color=BLUE, alpha=0.7, linewidths=0)
        self._lost = queues.scatter([], [], s=120, color=ORANGE, marker="X")
        keys = [
            Line2D([], [], color=BLUE, marker="o", linestyle="", label="frame (area: bits left)"),
            Line2D([], [], color=ORANGE, marker="X", linestyle="", label="frame lost"),
        ]
        _legend_above(queues, keys)

        left = 0.6 if problem.has_frames else 0.06
        self._rates = rates = figure.add_axes((left, 0.14, 0.98 - left, 0.66))
        self._bars = {stream: rates.barh(users, 0 * users) for stream in (PRIVATE, COMMON)}
        rates.set(xlabel="rate sent (bit/s/Hz)", xlim=(0, _LEAST_SCALE))
        labels = {BLUE: "private stream", GREY: "common stream", ORANGE: "failed"}
        _legend_above(rates, [Patch(color=colour, label=label) for colour, label in labels.items()])
        for axes in (queues, rates):
            axes.set(ylabel="user", ylim=(problem.n_users + 0.6, 0.4))
            axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        moving = [self._title, self._frames, self._lost, *self._bars[PRIVATE], *self._bars[COMMON]]
        self._map = None
        if problem.placement:
            self._map = map_beside(figure, problem.placement, [BLUE] * problem.n_users)
            moving += self._map.moving
        self._canvas = Canvas(figure, moving)

    def __call__(self) -> np.ndarray:
        simulator, lane = self._simulator, self._lane
        problem, info, slot = simulator.problem, simulator.info.lane(lane), int(simulator.elapsed[lane])
        queued = simulator.queues.shown[lane]
        users, columns = np.nonzero(queued)
        self._frames.set_offsets(np.column_stack([(columns + 1) * self._slot_ms, users + 1]))
        self._frames.set_sizes(np.minimum(_AREA_PER_RATE * queued[users, columns] / problem.slot_mbit, _LARGEST_AREA))
        losers = np.flatnonzero(info["frames_lost"])
        self._lost.set_offsets(np.column_stack([0 * losers, losers + 1]))

        rates, failed = simulator.slot.rates[lane], simulator.slot.acks[lane] < 0
        for stream, colour in ((PRIVATE, BLUE), (COMMON, GREY)):
            for user, bar in enumerate(self._bars[stream]):
                start = rates[user, PRIVATE] if stream == COMMON else 0
                bar.set(x=start, width=rates[user, stream], facecolor=ORANGE if failed[user, stream] else colour)
                bar.set(edgecolor="white", visible=rates[user, stream] > 0)
        # The scale only grows within an episode, so that frames can be compared.
        top, peak = self._rates.get_xlim()[1] if slot else _LEAST_SCALE, rates.sum(axis=1).max()
        self._rates.set_xlim(0, top if peak <= top else 1.3 * peak)
        if self._map and (places := simulator.places()) is not None:
            self._map.show(places[lane])

        outcome = f"{info['user_rates'].sum():.1f} bit/s/Hz delivered"
        if problem.has_frames:
            outcome += f"; frames done {info['frames_done'].sum():.0f}, lost {info['frames_lost'].sum():.0f}"
        self._title.set_text(f"{self._name} {f'slot {slot}: {outcome}' if slot else 'before the first slot'}".strip())
        return self._canvas.pixels()
