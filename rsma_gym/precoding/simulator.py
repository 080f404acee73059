"""A batch of precoder-sensing episodes, on one scenario or with one in each lane."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import as_action
from rsma_gym.core.simulator import LaneFinder, Simulator
from rsma_gym.numerics.binding import Specialised
from rsma_gym.precoding import scenario, slot
from rsma_gym.precoding.feedback import Feedback
from rsma_gym.precoding.playbacks import LanePlaybacks
from rsma_gym.precoding.privileged import ChannelAccess
from rsma_gym.precoding.problem import PrecodingProblem
from rsma_gym.precoding.settings import PrecodingSettings
from rsma_gym.radio.layout import file_of
from rsma_gym.radio.rates import planes, sum_rates, sweep

_LANE_OVERHEAD_BYTES = 2000  # mostly the random streams


class PrecodingSimulator(Simulator[PrecodingProblem]):
    """The hidden state is in `playback`, which has the coming slot's channels, and in `batch`."""

    settings_class = PrecodingSettings
    painter_class = "rsma_gym.precoding.drawing:Painter"

    def __init__(self, n_lanes: int, settings: PrecodingSettings) -> None:
        problem, self.channel = scenario.build(settings)
        n_users, n_sensed = problem.n_users, problem.n_sensed
        n_gains = (problem.initial_sweep * problem.n_precoders + n_sensed) * (n_users + 1) ** 2
        per_lane = 4 * n_gains + 8 * problem.feedback_delay + self.channel.lane_bytes() + _LANE_OVERHEAD_BYTES
        checks.fits_in_memory(f"{n_lanes} lanes", n_lanes * per_lane, "lower num_envs, n_precoders or feedback_delay")
        self.playback = self.channel.play(n_lanes)
        super().__init__(n_lanes, settings, problem, slot.info_table(problem, n_lanes), self.playback.recorded)
        self.arguments |= {name: getattr(problem, name) for name in ("n_antennas", "n_users", "n_precoders")}

        self.observation = np.zeros((n_lanes, n_sensed * n_users * (n_users + 1)), np.float32)
        self.batch = slot.Batch(
            rules=slot.rules_of(problem),
            places=slot.places_of(self.info),
            columns=planes(problem.codebook.swapaxes(1, 2), self.playback.planes.dtype),
            powers=problem.powers.copy(),
            actions=np.zeros((n_lanes, n_sensed), np.int64),
            channels=self.playback.planes,
            disturbance=np.ones((n_lanes, 2, n_users)),
            pending=np.zeros((n_lanes, problem.feedback_delay), np.int64),
            observation=self.observation,
            reward=self.reward,
            energy=np.zeros(n_lanes),
            elapsed=self.elapsed,
            floats=self.info.floats,
            indices=self.info.indices,
        )
        self._feedback = None
        if not problem.exact_feedback:
            self._feedback = Feedback(problem.feedback_noise_db, problem.feedback_step_db, n_lanes, problem.n_precoders)
        self._run = Specialised(slot.run)
        self._one_action_shape = (n_sensed,)
        self._started = False
        self._settings, self._problems = settings, [problem] * n_lanes

    def change_scenario(self, lane: int, scenario_seed: int) -> None:
        settings = replace(self._settings, scenario_seed=scenario_seed)
        problem, channel = scenario.rebuild(settings, self.problem, self.channel)
        if not self._has_many_codebooks():
            self._part_lanes()
        self._problems[lane] = problem
        if lane == 0:
            self.problem, self.channel = problem, channel
        rows = self._codebook_rows(lane)
        columns, vectors = self.batch.columns[rows], problem.codebook.swapaxes(1, 2)
        columns[:, :, 0], columns[:, :, 1], self.batch.powers[rows] = vectors.real, vectors.imag, problem.powers
        if isinstance(self.playback, LanePlaybacks):
            self.playback.change_channel(lane, channel)

    def lane_problem(self, lane: int) -> PrecodingProblem:
        return self._problems[lane]

    def _part_lanes(self) -> None:
        """Give every lane a codebook of its own, and a channel too if the scenario has a say in that."""
        if self._started:
            raise InputError("these lanes have played one scenario together; change a scenario before the first reset")
        batch, n_lanes = self.batch, self.n_lanes
        n_bytes = n_lanes * (batch.columns.nbytes + self.problem.codebook.nbytes)
        checks.fits_in_memory(f"the codebooks of {n_lanes} lanes", n_bytes, "lower num_envs or n_precoders")
        if scenario.fixes_users(self._settings):
            self.playback = LanePlaybacks(self.channel, n_lanes)
            self.recorded = self.playback.recorded
        batch.rules["codebook_stride"] = self.problem.n_precoders
        columns, powers = np.tile(batch.columns, (n_lanes, 1, 1, 1)), np.tile(batch.powers, n_lanes)
        self.batch = batch._replace(columns=columns, powers=powers, channels=self.playback.planes)

    def _has_many_codebooks(self) -> bool:
        return bool(self.batch.rules["codebook_stride"].item())

    def _codebook_rows(self, lane: int) -> slice:
        """Where the lane's codebook is in the batch's `columns` and `powers`."""
        first = lane * self.batch.rules["codebook_stride"].item()
        return slice(first, first + self.problem.n_precoders)

    def reset(
        self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, object]
    ) -> dict[str, np.ndarray]:
        # The sweep's slot is drawn even when nothing senses it, so that the steps meet the same channels.
        self.playback.start(lanes, seeds, self.time_limit)
        self.length[lanes], self._started = self.playback.steps[lanes], True
        for state in (self.observation, self.batch.energy, self.elapsed, self.info.floats, self.info.indices):
            state[lanes] = 0
        if self._feedback is not None:
            self._feedback.start(lanes, seeds)
        info = {"queue": np.zeros(self.n_lanes)}
        if self.problem.initial_sweep:
            info |= self._sweep(lanes)
        self.playback.advance(lanes)
        return info

    def _sweep(self, lanes: np.ndarray) -> dict[str, np.ndarray]:
        """What the users report of every precoder in the present slot."""
        problem, objective = self.problem, self.problem.objective
        rates = np.zeros((self.n_lanes, problem.n_precoders))
        gains = np.zeros((*rates.shape, problem.n_users, problem.n_users + 1), np.float32)
        for sharing in lanes[:, None] if self._has_many_codebooks() else [lanes]:
            columns = self.batch.columns[self._codebook_rows(sharing[0])]
            sweep(self.playback.planes, sharing, columns, problem.rate_splitting, gains, rates)
        # The rates are found a lane at a time, so that the temporary arrays stay small.
        if self._feedback is not None:
            everything = np.tile(np.arange(problem.n_precoders), (self.n_lanes, 1))
            self._feedback.apply(gains.reshape(self.n_lanes, -1), lanes, everything, self.elapsed, 0)
            for lane in lanes:
                rates[lane] = sum_rates(gains[lane], problem.rate_splitting)
        values = objective.data_share * rates
        if not objective.is_sum_rate:
            for lane in lanes:
                values[lane] = objective.of_gains(gains[lane], self._problems[lane].powers, problem.rate_splitting)
        return {"sweep_gains": gains, "sweep_rates": rates, "sweep_values": values}

    def check(self, actions: ArrayLike, lanes: np.ndarray, batched: bool) -> None:
        """Take the next actions in, or raise the error that `step` would."""
        self._accept(actions, lanes, batched)
        self._refuse(self.batch.actions[lanes])

    def step(self, actions: ArrayLike, lanes: np.ndarray, batched: bool) -> None:
        self._accept(actions, lanes, batched)
        if self.problem.objective.function is None:
            self._sense(lanes, slot.APPRAISE | slot.CHOOSE | slot.TRANSMIT)
            self.playback.advance(lanes)
        elif len(lanes):
            self.decide(lanes)
            self.transmit(lanes)

    def decide(self, lanes: np.ndarray) -> None:
        """The first half of a step: sense the actions that were taken in, and settle which precoder is used."""
        problem = self.problem
        if problem.objective.function is None:
            self._sense(lanes, slot.APPRAISE | slot.CHOOSE)
            return
        self._sense(lanes, slot.APPRAISE)
        reports = self.observation[lanes].reshape(len(lanes), problem.n_sensed, problem.n_users, -1)
        powers = self.batch.powers[lanes[:, None] * self.batch.rules["codebook_stride"] + self.batch.actions[lanes]]
        self.info["sensed_values"][lanes] = problem.objective.of_gains(reports, powers, problem.rate_splitting)
        self._run.call(self.batch, lanes, slot.CHOOSE)

    def transmit(self, lanes: np.ndarray) -> None:
        """The second half: send the data, and move on to the next slot's channels."""
        self._run.call(self.batch, lanes, slot.TRANSMIT)
        if self.problem.objective.function is not None:
            self.reward[lanes] = self.problem.objective(self.info["user_rates"][lanes], self.info["power"][lanes])
        self.playback.advance(lanes)

    def _sense(self, lanes: np.ndarray, then: int) -> None:
        """Put the users' reports of the actions in the observation, and then run the stages `then`."""
        batch, feedback = self.batch, self._feedback
        if not self._run.call(batch, lanes, slot.MEASURE if feedback else slot.MEASURE | then):
            self._refuse(batch.actions[lanes])
        if feedback:
            feedback.apply(self.observation, lanes, batch.actions, self.elapsed, 1)
            self._run.call(batch, lanes, then)

    def _accept(self, actions: ArrayLike, lanes: np.ndarray, batched: bool) -> None:
        """Take the next actions in, checking all but their range."""
        taken = self.batch.actions
        array = as_action(actions, taken.shape if batched else self._one_action_shape, "n_sensed precoder indices")
        if array.dtype.kind != "i":
            # Checked before the cast to int64, which would hide a fraction or wrap a huge value.
            rows = array.reshape(taken.shape)
            self._refuse(rows[lanes], rows[lanes] != np.round(rows[lanes]))
            array = np.where(np.isfinite(rows), rows, 0)
        taken[...] = array

    def _refuse(self, actions: np.ndarray, fractions: np.ndarray | bool = False) -> None:
        bad = fractions | (actions < 0) | (actions >= self.problem.n_precoders)
        if bad.any():
            raise InputError(
                f"the action holds {actions[bad][0]}, which is not a precoder index; "
                f"give whole numbers from 0 to {self.problem.n_precoders - 1}"
            )

    def coming_channels(self, lane: int, n_slots: int) -> np.ndarray:
        """The channels (n_slots, K, L) of the lane's next steps, or fewer where the data ends."""
        if not self._started:
            raise gym.error.ResetNeeded("an episode's channels are drawn at its start; call reset() first")
        n_slots = min(n_slots, int(self.length[lane] - self.elapsed[lane]))
        n_bytes = 2 * n_slots * self.playback.planes[lane].nbytes
        checks.fits_in_memory(f"the channels of {n_slots} slots", n_bytes, "lower max_episode_steps")
        return self.playback.preview(lane, n_slots)

    def describe(self, lane: int) -> dict[str, str]:
        return self.playback.describe(lane)

    def data_files(self) -> list[Path]:
        return [file for file in (*self.channel.files, file_of(self.arguments["codebook"])) if file is not None]

    def privileged(self, find_lanes: LaneFinder) -> ChannelAccess:
        return ChannelAccess(self.channel, find_lanes)
