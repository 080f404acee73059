"""The papers' agents, their baselines and ours, with the loop and the evaluation that compare them fairly."""

from typing import TYPE_CHECKING

from rsma_agents.core.agent import Agent, AgentLike, BatchAgent
from rsma_agents.core.catalogue import AGENTS, SUITES, make, register_built_in, register_suite
from rsma_agents.core.learner import Learner
from rsma_agents.core.loop import run
from rsma_agents.core.suite import Listing, NotApplicableError, Suite, Training
from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_agents.core.course import Course as Course
    from rsma_agents.core.learner import from_pickle as from_pickle
    from rsma_agents.core.player import Policy as Policy
    from rsma_agents.experiments.commands.evaluate import evaluate as evaluate
    from rsma_agents.experiments.commands.sweep import run_sweep as run_sweep
    from rsma_agents.experiments.output.figures import save_figures as save_figures
    from rsma_agents.experiments.output.tables.formats import tabulate as tabulate
    from rsma_agents.experiments.results.context import Context as Context
    from rsma_agents.experiments.results.context import by_episode as by_episode
    from rsma_agents.experiments.results.summary import summarize as summarize
    from rsma_agents.experiments.saved.loading import load_curves as load_curves
    from rsma_agents.experiments.saved.loading import load_results as load_results
    from rsma_agents.precoding.covariance.agent import Covariance as Covariance
    from rsma_agents.precoding.genie import Genie as Genie
    from rsma_agents.precoding.pbr import PBR as PBR
    from rsma_agents.precoding.pbr import PBRDiscounted as PBRDiscounted
    from rsma_agents.precoding.pbr import PBRGreedy as PBRGreedy
    from rsma_agents.precoding.pbr import PBRTuned as PBRTuned
    from rsma_agents.precoding.pbr import Thompson as Thompson
    from rsma_agents.precoding.planned import Oracle as Oracle
    from rsma_agents.precoding.planned import Prior as Prior
    from rsma_agents.precoding.unconstrained import MEXP3 as MEXP3
    from rsma_agents.precoding.unconstrained import FastUCB as FastUCB
    from rsma_agents.precoding.unconstrained import RandomPrecoders as RandomPrecoders
    from rsma_agents.sb3.models import from_sb3 as from_sb3
    from rsma_agents.sb3.policy import SB3Policy as SB3Policy
    from rsma_agents.streaming.calibrated import Calibrated as Calibrated
    from rsma_agents.streaming.cmab import CMAB as CMAB
    from rsma_agents.streaming.heuristics import Flare as Flare
    from rsma_agents.streaming.heuristics import ProbDASH as ProbDASH
    from rsma_agents.streaming.heuristics import RandomTiles as RandomTiles
    from rsma_agents.streaming.planned import Clairvoyant as Clairvoyant
    from rsma_agents.streaming.planned import Predicted as Predicted
    from rsma_agents.streaming.planned import Reactive as Reactive
    from rsma_gym.radio.optimizer.public import Solution as Solution
    from rsma_gym.radio.optimizer.public import optimize_precoder as optimize_precoder
    from rsma_gym.surface.optimizer.public import SurfaceSolution as SurfaceSolution
    from rsma_gym.surface.optimizer.public import optimize_surface as optimize_surface
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "AGENTS",
    "SUITES",
    "Agent",
    "AgentLike",
    "BatchAgent",
    "Learner",
    "Listing",
    "NotApplicableError",
    "Suite",
    "Training",
    "make",
    "register_suite",
    "run",
]

register_built_in()
