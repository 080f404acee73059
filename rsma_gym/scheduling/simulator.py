"""A batch of scheduling episodes."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import as_action
from rsma_gym.core.info import InfoTable
from rsma_gym.core.simulator import LaneFinder, Simulator
from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.radio.downlink import lane_bytes, settled_arguments
from rsma_gym.radio.estimation import Estimator
from rsma_gym.radio.precoders import refuse_actions
from rsma_gym.radio.transmission import pay_by_function
from rsma_gym.scheduling import scenario
from rsma_gym.scheduling.privileged import TrueChannels
from rsma_gym.scheduling.problem import SchedulingProblem
from rsma_gym.scheduling.queues import BITS_PER_MBIT, ROUNDING, Queues
from rsma_gym.scheduling.settings import SchedulingSettings
from rsma_gym.scheduling.slot import Columns, Rules, Slot, deliver, open_queues, transmit, value_rates
from rsma_gym.tables.paths import data_files

_ENTRY_BYTES = 24  # of a frame, or of a slot of a queue with its copies
_ALWAYS_ALLOWED_SLOTS = 10  # the default deadline, with which a few steps may be tried
_MEANING = "a precoder and rates, as problem.action(precoder, common_rates, private_rates) does"


class SchedulingSimulator(Simulator[SchedulingProblem]):
    """Hidden state: the coming slot's channels, the estimates on their way, and the frames that have yet to arrive."""

    settings_class = SchedulingSettings
    painter_class = "rsma_gym.scheduling.drawing:Painter"

    def __init__(self, n_lanes: int, settings: SchedulingSettings) -> None:
        problem, self._channel, self._traffic, deadlines = scenario.build(settings, n_lanes)
        n_users, n_slots = problem.n_users, problem.deadline_slots
        longest = deadlines.max()
        # A frame that is due is only removed after those of one more slot have been added.
        n_frames = self._traffic.most_frames(longest + 1) if self._traffic else 0
        per_lane = lane_bytes(self._channel, self._channel.cell.lead_in) + _ENTRY_BYTES * n_users * (n_frames + n_slots)
        checks.fits_in_memory(f"{n_lanes} lanes", n_lanes * per_lane, "lower num_envs, n_users or deadline_s")
        widths = dict.fromkeys(["power", "common_rate", "sent", "failed", "delay_ms"])
        widths |= dict.fromkeys(["delivered_mbit", "user_rates", "frames_done", "frames_lost", "frames_due"], n_users)
        widths["frames_by_delay"] = math.ceil(longest - ROUNDING)
        self._playback = self._channel.play(n_lanes)
        recorded = self._playback.recorded | (self._traffic.recorded if self._traffic else {})
        super().__init__(n_lanes, settings, problem, InfoTable(n_lanes, widths), recorded)
        self.arguments |= settled_arguments(settings, problem)
        self._traffic_files = data_files(settings.traffic) if self._traffic and self._traffic.recorded else []

        self._estimator = estimator = Estimator(problem, self._playback)
        self._streams = Streams(n_lanes, Purpose.DELIVERY)
        self.queues = Queues(
            frames=np.zeros((n_lanes, n_users, n_frames, 2)),
            counts=np.zeros((n_lanes, n_users), np.int64),
            latest=np.zeros((n_lanes, n_users)),
            shown=np.zeros((n_lanes, n_users, n_slots), np.float32),
            since_s=np.zeros((n_lanes, n_users), np.float32),
            done_early=np.zeros((n_lanes, n_users, n_slots), np.int64),
            deadlines=deadlines + ROUNDING,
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
        self._rules = Rules(problem.max_power, problem.sic_error, problem.blocklength or 0, slot_bits)
        self._transmit, self._deliver, self._value = (
            Specialised(transmit),
            Specialised(deliver),
            Specialised(value_rates),
        )

    def reset(
        self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, object]
    ) -> dict[str, np.ndarray]:
        self.check_length(self.time_limit)
        for state in (self.slot.rates, self.slot.acks, self.reward, self.elapsed, self.info.floats):
            state[lanes] = 0
        self.length[lanes] = self._estimator.lead_in(lanes, seeds, self.time_limit)
        if self.problem.blocklength:
            self._streams.seed(lanes, seeds)
        if self._traffic:
            self._traffic.start(lanes, seeds)
            open_queues(self._traffic.streams.handles, lanes, self._traffic.arrivals, self.queues)
        return {}

    def check_length(self, time_limit: int | None) -> None:
        """Refuse an episode in which most frames would never be due, so that serving nobody would look good."""
        n_steps = min(filter(None, (time_limit, self.problem.horizon)), default=math.inf)
        n_slots = self.problem.deadline_slots
        if 2 * n_slots > n_steps and n_slots > _ALWAYS_ALLOWED_SLOTS:
            raise InputError(
                f"deadline_s={self.arguments['deadline_s']!r} lets a frame wait {n_slots:,} of an episode's "
                f"{n_steps:,} slots, so most frames would be neither on time nor lost when it ends; shorten it, or "
                f"play {2 * n_slots:,} slots or more with max_episode_steps (and episode_steps, in gym.make)"
            )

    def step(self, actions: ArrayLike, lanes: np.ndarray, batched: bool) -> None:
        slot, traffic, shape = self.slot, self._traffic, self.slot.actions.shape
        slot.actions[...] = as_action(actions, shape if batched else shape[1:], _MEANING)
        if not self._transmit.call(self._streams.handles, lanes, slot, self._columns, self._rules):
            refuse_actions(slot.actions[lanes])
        if traffic:
            handles, slot_bits = traffic.streams.handles, self._rules.slot_bits
            self._deliver.call(
                handles, lanes, slot, self._columns, slot_bits, traffic.arrivals, self.queues, traffic.frames_per_slot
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

    def places(self) -> np.ndarray | None:
        """Where the users are (lanes, K, 3), if the problem has a placement."""
        return self._playback.places()

    def describe(self, lane: int) -> dict[str, str]:
        return self._playback.describe(lane) | (self._traffic.describe() if self._traffic else {})

    def data_files(self) -> list[Path]:
        return [*self._channel.files, *self._traffic_files]

    def privileged(self, find_lanes: LaneFinder) -> TrueChannels:
        return TrueChannels(find_lanes)
