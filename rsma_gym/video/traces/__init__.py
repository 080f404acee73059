"""Recorded head movement and throughput. `docs/file-formats.md` describes the formats."""

from rsma_gym.video.traces.link_trace import LinkTrace
from rsma_gym.video.traces.reading import HeadInput, LinkInput, read_head_traces, read_link_traces
from rsma_gym.video.traces.viewing import Viewing

__all__ = ["HeadInput", "LinkInput", "LinkTrace", "Viewing", "read_head_traces", "read_link_traces"]
