"""The order in which the agent estimates, plans and tracks."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsma_agents.precoding.covariance import sizes, tuning
from rsma_agents.precoding.covariance.budget import Budget
from rsma_agents.precoding.covariance.candidates import Candidates
from rsma_agents.precoding.covariance.columns import Columns
from rsma_agents.precoding.covariance.directions import directions_for
from rsma_agents.precoding.covariance.estimator import Estimator
from rsma_agents.precoding.covariance.normals import Normals
from rsma_agents.precoding.covariance.retrieval import Retrieval
from rsma_agents.precoding.covariance.spectra import Spectra
from rsma_agents.precoding.covariance.tracker import Tracker
from rsma_gym.numerics.threads import one_thread
from rsma_gym.precoding import PrecodingProblem


@dataclass
class Shared:
    """What all lanes share: the agent's arguments, and tables of the codebook, each made when first needed."""

    problem: PrecodingProblem
    window: int
    effort: float
    tracking: bool

    @cached_property
    def columns(self) -> Columns:
        """The codebook as probes."""
        return Columns(self.problem.codebook)

    @cached_property
    def spectra(self) -> Spectra:
        """The probes' patterns, and the clusters."""
        return Spectra(self.columns, directions_for(self.columns, self.problem.array_shape))

    @cached_property
    def retrieval(self) -> Retrieval:
        """Only tracking needs this."""
        return Retrieval(self.columns)

    def n_draws(self, n_slots: int) -> int:
        """How many draws a plan deserves that lasts `n_slots`."""
        return max(int(self.effort * sizes.DRAWS * math.sqrt(n_slots)), sizes.FEWEST_DRAWS)

    def n_bytes(self, n_lanes: int) -> int:
        """About the most memory that the agent takes."""
        n_precoders, n_antennas, n_streams = self.problem.codebook.shape
        tables = 56 * n_precoders * n_streams * n_antennas
        draws = 48 * self.n_draws(sizes.LONGEST_PLAN) * n_streams * n_antennas
        lane = 48 * n_precoders * n_streams**2 + 30_000 * n_streams + 300_000
        trackers = self.tracking * (16 * n_lanes + 100) * n_streams * n_antennas**2
        return tables + draws + n_lanes * lane + trackers


class Learner:
    """All that one lane has learnt since its reset, whose `sweep` (J, K, K+1) is given if there was one."""

    def __init__(self, shared: Shared, rng: np.random.Generator, sweep: np.ndarray | None) -> None:
        self._shared, self._rng = shared, rng
        self._normals = Normals(max(shared.spectra.patterns.shape[2], sizes.FEWEST_DRAWS), rng)
        self.estimator = Estimator(shared.problem, shared.columns, shared.spectra, shared.window)
        self.candidates = Candidates(shared.problem, rng)
        self.budget = Budget(shared.problem)
        self.tracker: Tracker | None = None
        self._sweep = None if sweep is None else shared.columns.unit_gains(slice(None), sweep)
        if self._sweep is not None:
            self.estimator.add_sweep(self._sweep)
        # What has been sensed since the latest plan.
        self._sensed: list[list[int]] = []
        self._gains: list[np.ndarray] = []
        self._plan()

    def choose(self) -> np.ndarray:
        """The precoders to sense in the coming slot."""
        if len(self._sensed) >= self._plan_slots:
            self._plan()
        if self.tracker is not None:
            self._follow(self.tracker)
        return self.candidates.choose(self.budget.price, self.budget.ceiling)

    def update(self, sensed: list[int], gains: np.ndarray, chosen: int) -> None:
        """Take in a slot's `gains` (N, K, K+1), by which the env has `chosen` a precoder."""
        self._sensed.append(sensed)
        self._gains.append(gains)
        self.budget.spend(self._shared.problem.powers.item(chosen))
        if self.tracker is not None:
            columns = self._shared.columns
            places = list({precoder: place for place, precoder in enumerate(sensed)}.values())
            precoders = np.array(sensed)[places]
            active, unit_gains = columns.active[precoders], columns.unit_gains(precoders, gains[places])
            self.tracker.observe(columns.probes[precoders][active], unit_gains[active].T)

    @one_thread()
    def _plan(self) -> None:
        shared, estimator = self._shared, self.estimator
        if self._sensed:
            self._learn()
        self.model = model = estimator.model()
        # The estimate changes ever more slowly, so a plan lasts as long as the episode so far. But it ends when a
        # user may have drifted from one centre to the next.
        drift = max(float(estimator.filter.drift.max()), 1 / sizes.LONGEST_PLAN)
        self._plan_slots = max(min(estimator.slot, int(1 / drift)), sizes.SHORTEST_PLAN)
        self._mean_gains = shared.spectra.mean_gains(model.spectra) * shared.columns.strength[..., None]
        self.candidates.glance(self._mean_gains if model.factors is None else self._mean_gains * model.factors)
        n_users, n_directions = model.spectra.shape
        scattered = model.scattered(self._normals.draw(n_users, shared.n_draws(self._plan_slots), n_directions))
        draws = model.draws(scattered, scattered, shared.problem.feedback_delay, self._rng)
        self.candidates.race(draws, self.budget.price)
        if shared.tracking and model.variation.correlation.max() >= tuning.TRACKABLE:
            self._track()
        else:
            self.tracker = None

    def _learn(self) -> None:
        sensed, gains = np.array(self._sensed), np.array(self._gains)
        self._sensed, self._gains = [], []
        # A precoder that is sensed twice in a slot shows the same draw, and is no new sample.
        slots, ranks = np.nonzero(np.diff(np.sort(sensed, axis=1), prepend=-1))
        places = sensed.argsort(axis=1)[slots, ranks]
        precoders = sensed[slots, places]
        unit_gains = self._shared.columns.unit_gains(precoders, gains[slots, places])
        self.estimator.add(len(sensed), np.ascontiguousarray(slots), precoders, unit_gains)

    def _track(self) -> None:
        if self.tracker is not None:
            self.tracker.adopt(self.model)
            return
        self.tracker = Tracker(self.model, self._normals, self._rng)
        if self._sweep is not None:
            self.tracker.recall(self._shared.retrieval.recover(self._sweep, self._rng), self.estimator.slot)

    @one_thread()
    def _follow(self, tracker: Tracker) -> None:
        """Value the candidates on a forecast of the coming slot, and now and then look for better ones."""
        problem, columns = self._shared.problem, self._shared.columns
        forecast = tracker.forecast()
        draws = self.model.draws(forecast.scattered, forecast.fresh, problem.feedback_delay, self._rng)
        draws = draws._replace(factors=None)  # they correct the mean gains, not a channel that is known
        if len(self._sensed) % sizes.SLOTS_BETWEEN_GLANCES:
            self.candidates.value(draws)
            return
        known = abs(columns.probes.reshape(-1, problem.n_antennas) @ forecast.mean.conj().T) ** 2
        known = known.reshape(self._mean_gains.shape) * columns.strength[..., None]
        # Without the errors' power, a lucky null of the forecast would look certain.
        self.candidates.follow(known + forecast.unknown * self._mean_gains, draws, self.budget.price)
