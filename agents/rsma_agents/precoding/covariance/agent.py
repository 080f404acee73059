"""The agent, and the order in which it estimates, plans and tracks."""

from typing import Any

import numpy as np

from rsma_agents.core.agent import BatchAgent
from rsma_agents.precoding.covariance.budget import Budget
from rsma_agents.precoding.covariance.columns import Columns
from rsma_agents.precoding.covariance.estimator import Estimator
from rsma_agents.precoding.covariance.planner import Planner
from rsma_agents.precoding.covariance.retrieval import Retrieval
from rsma_agents.precoding.covariance.spectrum import Spectrum
from rsma_agents.precoding.covariance.tracker import Tracker
from rsma_gym.core import checks
from rsma_gym.numerics.threads import one_thread

# A plan lasts for this share of the episode so far, since the estimate changes ever more slowly.
_PLAN_SHARE = 0.5
_LONGEST_PLAN = 250
# Below this slot correlation a forecast gains less than its few draws lose.
_TRACKABLE = 0.6


class Covariance(BatchAgent):
    """Fits a model of each user's channel to the sensed gains, and plans on draws from it.

    `window` is how many of the latest slots the covariance is fitted to. `effort` scales the number of
    draws, and with it the time taken. `tracking=False` ignores what one slot says about the next.
    """

    kind = "precoding"

    @one_thread()
    def __init__(
        self, env: Any, seed: int | None = None, window: int = 1000, effort: float = 1.0, tracking: bool = True
    ) -> None:
        super().__init__(env, seed)
        self.window = checks.integer("window", window, 1, 100_000)
        self.effort = checks.number("effort", effort, 0.1, 30)
        self.tracking = checks.flag("tracking", tracking)
        n_users, n_antennas = self.problem.n_users, self.problem.n_antennas
        checks.fits_in_memory(
            f"covariances for {self.n_lanes} lanes of {n_users} users and {n_antennas} antennas",
            (48 * n_users * (self.n_lanes + 2) + 200) * n_antennas**2,
            "lower num_envs or n_antennas, or use pbr",
        )
        self.columns = Columns(self.problem.codebook)
        self.spectrum = Spectrum(self.columns.probes)
        self.retrieval = Retrieval(self.columns) if self.problem.initial_sweep else None
        self.episodes: dict[int, Episode] = {}

    @one_thread()
    def start(self, lanes: np.ndarray, obs: Any, info: dict[str, Any]) -> None:
        if self.retrieval is not None and "sweep_gains" not in info:
            raise ValueError("the info has no sweep_gains; give agent.reset() what env.reset() returned")
        for lane in lanes.tolist():
            self.episodes[lane] = episode = Episode(self, lane)
            if self.retrieval is not None:
                gains = self.columns.unit_gains(slice(None), self.lanes_of(info["sweep_gains"])[lane])
                episode.estimator.add_sweep(gains, self.retrieval.recover(gains, self.streams.generators[lane]))
                episode.planner.record.add(np.arange(len(gains)), self.lanes_of(info["sweep_rates"])[lane])

    def choose(self, obs: Any) -> np.ndarray:
        return np.array([self.episodes[lane].choose() for lane in range(self.n_lanes)])

    def update(self, obs: Any, info: dict[str, Any]) -> None:
        sensed, rates, power = (self.lanes_of(info[key]) for key in ("sensed", "sensed_rates", "power"))
        if sensed.min() < 0 or sensed.max() >= self.problem.n_precoders:
            raise ValueError(f"sensed={info['sensed']} is not in this agent's codebook; use the env it was made for")
        gains = np.reshape(obs, (*sensed.shape, self.problem.n_users, -1))
        for lane, episode in self.episodes.items():
            episode.update(sensed[lane], gains[lane], rates[lane], float(power[lane]))


class Episode:
    """All that one lane has learnt since its reset."""

    def __init__(self, agent: Covariance, lane: int) -> None:
        self._columns, self._streams, self._lane = agent.columns, agent.streams, lane
        self._tracking = agent.tracking
        self.estimator = Estimator(agent.problem, agent.columns, agent.spectrum, agent.window)
        self.planner = Planner(agent.problem, agent.columns, agent.effort)
        self.budget = Budget(agent.problem)
        self.tracker: Tracker | None = None
        self._next_plan = 0

    def choose(self) -> np.ndarray:
        if self.estimator.slot >= self._next_plan:
            self._replan()
        if self.tracker is not None:
            self.planner.follow(*self.tracker.forecast(), self.budget.price)
        return self.planner.choose(self.budget.price, self.budget.ceiling)

    def update(self, sensed: np.ndarray, gains: np.ndarray, rates: np.ndarray, power: float) -> None:
        # A repeat shows the same draw, and is no new sample.
        places = list({index: place for place, index in enumerate(sensed.tolist())}.values())
        precoders = sensed[places]
        gains = self._columns.unit_gains(precoders, gains[places])
        self.estimator.add(precoders, gains)
        self.planner.record.add(precoders, rates[places])
        self.budget.spend(power)
        if self.tracker is not None:
            self.tracker.observe(*self._columns.measurements(precoders, gains))

    @one_thread()
    def _replan(self) -> None:
        slot = self.estimator.slot
        span = min(max(int(_PLAN_SHARE * slot), 1), _LONGEST_PLAN)
        self._next_plan = slot + span
        model = self.estimator.model()
        tracked = self._tracking and model.correlation.max() >= _TRACKABLE
        # Under tracking, the plan supplies only a price and some candidates, and a rough one will do.
        scattered = model.draw_scattered(self.planner.n_draws(1 if tracked else span), self._streams, self._lane)
        self.budget.adopt(self.planner.plan(model.channels(scattered, self._streams.generators[self._lane])))
        if not tracked:
            self.tracker = None
        elif self.tracker is None:
            self.tracker = Tracker(model, scattered, self.estimator.swept, slot, self._streams, self._lane)
        else:
            self.tracker.adopt(model, scattered)
