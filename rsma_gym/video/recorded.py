"""Viewings and link traces as a simulator's `recorded` data."""

from collections.abc import Sequence

from rsma_gym.core.recorded import Recorded, mark_of
from rsma_gym.video.traces import LinkTrace, Viewing

VIEWING, LINK_TRACE = "viewing", "link trace"


def recorded_viewings(viewings: Sequence[Viewing], n_lanes: int) -> dict[str, Recorded]:
    """One piece for each viewing."""
    return {VIEWING: Recorded([mark_of(each.yaw, each.pitch) for each in viewings], n_lanes)}


def recorded_links(traces: Sequence[LinkTrace], n_lanes: int) -> dict[str, Recorded]:
    """One piece for each trace."""
    return {LINK_TRACE: Recorded([mark_of(each.duration_s, each.mbps) for each in traces], n_lanes)}
