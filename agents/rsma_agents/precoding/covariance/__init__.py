"""The `covariance` agent: learn each user's channel from the gains, then plan as the oracle does."""

from rsma_agents.precoding.covariance.agent import Covariance

__all__ = ["Covariance"]
