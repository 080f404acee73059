"""The arguments for recorded head movement and throughput, which both video families take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rsma_gym.core import InputError
from rsma_gym.core.settings import Settings
from rsma_gym.video.feeds import LINK_TRACE, VIEWING
from rsma_gym.video.splits import Split
from rsma_gym.video.traces import HeadInput, LinkInput, LinkTrace, Viewing, read_head_traces, read_link_traces


@dataclass(kw_only=True, eq=False)
class RecordingSettings(Settings):
    """How to read the files, and which part of them to play. Each family has its own argument for the viewings."""

    head_format: str = "csv"
    """The layout of the head files: `csv`, `salient360`, `vidstr`, `e3po`, `avtrack360`, `nasrabadi` or `sabre360`."""
    head_columns: Mapping[str, str | int] | None = None
    """For `csv`, the heading or the position from 0 of each column, as in `{"time_ms": "t", "yaw_deg": "Y"}`."""
    head_frame_rate: float | None = None
    """Frames per second, for a table that has frame numbers in place of times."""
    head_axes: str | None = None
    """Needed for a table with a quaternion: where its x, y and z point, as in `"right,up,forward"` for Unity."""
    head_trust_units: bool = False
    """Reads head files even if their times or angles look like another unit."""
    head_yaw_offset_deg: float = 0.0
    """Turns every recorded yaw to the right, for data whose zero is not the centre of the picture."""
    head_names: str | None = None
    """Where a file's path names its viewer and its video, as in `"{viewer}/{video}"`."""
    link_traces: LinkInput | None = None
    """Recorded throughput in place of the synthetic link: a file, a folder, a `LinkTrace` or a list of those."""
    link_format: str = "csv"
    """The layout of the link files: `csv`, `pensieve`, `mahimahi`, `ghent`, `sabre`, `raca` or `iperf3`."""
    link_columns: Mapping[str, str | int] | None = None
    """For `csv` and `pensieve`, the heading or the position of each column, as in `{"time_ms": 0, "kbps": 1}`."""
    link_pauses: str | None = None
    """For `csv` and `pensieve`, whether to `"skip"` or `"keep"` a long step in time."""
    link_trust_units: bool = False
    """For `csv` and `pensieve`, reads files even if they look like another unit, or like a running total."""
    split: str | None = None
    """`"train"` or `"test"` plays only that part of the recordings."""
    split_by: str | Sequence[str] = "viewer"
    """What the two parts do not share: `video`, `viewer`, `trace`, or several with commas between."""
    test_fraction: float = 0.25
    """The share of the videos, viewers or traces that is held out for testing."""
    split_seed: int = 0
    """Chooses which are held out."""

    def read_heads(self, source: HeadInput) -> list[Viewing]:
        """All the viewings of `source`, whatever the split."""
        return read_head_traces(
            source,
            self.head_format,
            self.head_columns,
            frame_rate=self.head_frame_rate,
            yaw_offset_deg=self.head_yaw_offset_deg,
            names=self.head_names,
            axes=self.head_axes,
            trust_units=self.head_trust_units,
        )

    def refuse_head_arguments(self, reason: str) -> None:
        """For an environment that reads no head files."""
        self.refuse(
            "head_format head_columns head_frame_rate head_axes head_trust_units head_yaw_offset_deg head_names", reason
        )

    def read_links(self) -> list[LinkTrace]:
        """All the link traces, whatever the split. Empty without `link_traces`."""
        if self.link_traces is None:
            self.refuse("link_format link_columns link_pauses link_trust_units", "without link_traces")
            return []
        return read_link_traces(
            self.link_traces,
            self.link_format,
            self.link_columns,
            pauses=self.link_pauses,
            trust_units=self.link_trust_units,
        )

    def held_out(self) -> tuple[str, ...]:
        """Viewings, link traces or both, as `split_by` says."""
        divided = self._split().by if self.split == "test" else ()
        return tuple({LINK_TRACE if kind == "trace" else VIEWING: None for kind in divided})

    def _split(self) -> Split:
        return Split.checked(str(self.split), self.split_by, self.test_fraction, self.split_seed)

    def checked_split(self, has_viewings: bool) -> Split:
        """The part to play. Splitting by something that is synthetic is an error."""
        if self.split is None:
            self.refuse("split_by test_fraction split_seed", 'without split="train" or split="test"')
            return Split()
        split = self._split()
        recorded = ["video", "viewer"] * has_viewings + ["trace"] * (self.link_traces is not None)
        if not recorded:
            raise InputError(
                f"split={self.split!r} has no effect without recordings; leave it out, and test on other seeds"
            )
        for kind in split.by:
            if kind not in recorded:
                raise InputError(
                    f"split={self.split!r} divides by {kind}, but no recorded {kind}s were given; "
                    f"give some, or set split_by to {' or '.join(map(repr, recorded))}"
                )
        return split
