"""A batch of scheduling episodes."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import checks
from rsma_gym.core.arrays import as_action
from rsma_gym.core.info import InfoTable
from rsma_gym.core.simulator import LaneFinder, Simulator
from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.radio.downlink import lane_bytes
from rsma_gym.radio.estimation import Estimator
from rsma_gym.radio.precoders import refuse_actions
from rsma_gym.radio.transmission import pay_by_function
from rsma_gym.scheduling import scenario
from rsma_gym.scheduling.privileged import TrueChannels
from rsma_gym.scheduling.problem import SchedulingProblem
from rsma_gym.scheduling.queues import BITS_PER_MBIT, ROUNDING, Queues
from rsma_gym.scheduling.settings import SchedulingSettings
from rsma_gym.scheduling.slot import Columns, Link, Slot, deliver, open_queues, transmit, value_rates
from rsma_gym.tables.paths import data_files

_ENTRY_BYTES = 16  # of a frame, or of a column of `queue_mbit` with its copies
_MEANING = "a precoder and rates, as problem.action(precoder, common_rates, private_rates) does"


class SchedulingSimulator(Simulator[SchedulingProblem]):
    """Hidden state: the coming slot's channels, the estimates on their way, and the frames that have yet to arrive."""

    settings_class = SchedulingSettings
    painter_class = "rsma_gym.scheduling.drawing:Painter"

    def __init__(self, n_lanes: int, settings: SchedulingSettings) -> None:
        problem, self._channel, self._traffic = scenario.build(settings, n_lanes)
        n_users, n_slots = problem.n_users, problem.deadline_slots
        deadline = settings.deadline_s / problem.slot_s if self._traffic else 1.0
        # A frame that is due is only removed after those of one more slot have been added.
        n_frames = self._traffic.most_frames(deadline + 1) if self._traffic else 0
        per_lane = lane_bytes(self._channel, self._channel.cell.lead_in) + _ENTRY_BYTES * n_users * (n_frames + n_slots)
        checks.fits_in_memory(f"{n_lanes} lanes", n_lanes * per_lane, "lower num_envs, n_users or deadline_s")
        widths = dict.fromkeys(["power", "common_rate", "sent", "failed", "delay_ms"])
        widths |= dict.fromkeys(["delivered_mbit", "user_rates", "frames_done", "frames_lost"], n_users)
        widths["frames_by_delay"] = math.ceil(deadline - ROUNDING)
        self._playback = self._channel.play(n_lanes)
        recorded = self._playback.recorded | (self._traffic.recorded if self._traffic else {})
        super().__init__(n_lanes, settings, problem, InfoTable(n_lanes, widths), recorded)
        self.arguments |= {name: getattr(problem, name) for name in ("n_antennas", "n_users", "csi_error")}
        self._traffic_files = data_files(settings.traffic) if self._traffic and self._traffic.recorded else []

        self._estimator = estimator = Estimator(problem, self._playback)
        self._streams = Streams(n_lanes, Purpose.DELIVERY)
        self.queues = Queues(
            frames=np.zeros((n_lanes, n_users, n_frames, 2)),
            counts=np.zeros((n_lanes, n_users), np.int64),
            latest=np.zeros((n_lanes, n_users)),
            shown=np.zeros((n_lanes, n_users, n_slots), np.float32),
            since_s=np.zeros((n_lanes, n_users), np.float32),
            deadline=deadline + ROUNDING,
            slot_s=problem.slot_s,
        )
        self.slot = Slot(
            actions=np.zeros((n_lanes, *problem.action_space.shape)),
            channels=self._playback.planes,
            rates=np.zeros((n_lanes, n_users, 2)),
            acks=np.zeros((n_lanes, n_users, 2), np.float32),
            reward=self.reward,
            elapsed=self.elapsed,
            info=self.info.floats,
        )
        self.observation = {
            "acks": self.slot.acks,
            "estimates": estimator.shown,
            "mean_gains": estimator.shown_gains,
            "queue_mbit": self.queues.shown,
            "since_frame_s": self.queues.since_s,
        }
        self._columns, self._terms = Columns(**self.info.first_columns()), problem.objective.terms
        slot_bits = problem.slot_mbit * BITS_PER_MBIT
        self._link = Link(problem.max_power, problem.sic_error, problem.blocklength or 0, slot_bits)
        self._transmit, self._deliver, self._value = (
            Specialised(transmit),
            Specialised(deliver),
            Specialised(value_rates),
        )

    def reset(
        self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, object]
    ) -> dict[str, np.ndarray]:
        for state in (self.slot.rates, self.slot.acks, self.reward, self.elapsed, self.info.floats):
            state[lanes] = 0
        self.length[lanes] = self._estimator.lead_in(lanes, seeds, self.time_limit)
        if self.problem.blocklength:
            self._streams.seed(lanes, seeds)
        if self._traffic:
            self._traffic.start(lanes, seeds)
            open_queues(self._traffic.streams.handles, lanes, self._traffic.sources, self.queues)
        return {}

    def step(self, actions: ArrayLike, lanes: np.ndarray, batched: bool) -> None:
        slot, traffic, shape = self.slot, self._traffic, self.slot.actions.shape
        slot.actions[...] = as_action(actions, shape if batched else shape[1:], _MEANING)
        if not self._transmit.call(self._streams.handles, lanes, slot, self._columns, self._link):
            refuse_actions(slot.actions[lanes])
        if traffic:
            handles, slot_bits = traffic.streams.handles, self._link.slot_bits
            self._deliver.call(
                handles, lanes, slot, self._columns, slot_bits, traffic.sources, self.queues, traffic.frames_per_slot
            )
        elif self.problem.objective.function is None:
            self._value.call(lanes, slot, self._columns, self._terms)
        else:
            pay_by_function(self.problem.objective, lanes, self.info, self.reward, self.elapsed)
        self._playback.advance(lanes)
        self._estimator.measure(lanes)

    def channels(self) -> np.ndarray:
        """The true channels (lanes, K, L) of the coming slot."""
        return self._estimator.true_channels()

    def describe(self, lane: int) -> dict[str, str]:
        return self._playback.describe(lane) | (self._traffic.describe() if self._traffic else {})

    def data_files(self) -> list[Path]:
        return [*self._channel.files, *self._traffic_files]

    def privileged(self, find_lanes: LaneFinder) -> TrueChannels:
        return TrueChannels(find_lanes)
