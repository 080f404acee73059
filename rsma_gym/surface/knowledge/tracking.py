"""The choice of a tracker."""

from rsma_gym.core import InputError, checks
from rsma_gym.surface.knowledge.base import Tracker
from rsma_gym.surface.knowledge.estimates import EstimateTracker
from rsma_gym.surface.knowledge.sight import ESTIMATORS
from rsma_gym.surface.knowledge.soundings import PlacedTracker, UnplacedTracker
from rsma_gym.surface.problem import SurfaceProblem


def build_tracker(problem: SurfaceProblem, n_lanes: int, estimator: str | None = None, memory: bool = True) -> Tracker:
    """The tracker for what this problem observes. On soundings, `estimator` is by default the best that applies."""
    checks.choice("estimator", estimator, [None, *ESTIMATORS])
    memory = checks.flag("memory", memory)
    if not problem.n_soundings:
        if estimator is not None:
            raise InputError(f"estimator={estimator!r} has no effect without n_soundings; leave it out")
        return EstimateTracker(problem, n_lanes, memory)
    if problem.site is not None:
        return PlacedTracker(problem, problem.site, n_lanes, memory, estimator or "located")
    if estimator not in (None, "lmmse"):
        raise InputError(f"estimator={estimator!r} needs places, which your own channel lacks; give estimator='lmmse'")
    return UnplacedTracker(problem, n_lanes, memory)
