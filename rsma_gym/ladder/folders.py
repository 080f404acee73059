"""From the `videos` argument to videos. A video's folder holds a manifest and `heads/`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from rsma_gym.core import InputError
from rsma_gym.ladder.manifests import Manifest
from rsma_gym.ladder.video import Video
from rsma_gym.tables.errors import excerpt
from rsma_gym.tables.paths import trace_files
from rsma_gym.video.traces import Viewing

VideoSource = str | os.PathLike[str] | Video | Sequence[str | os.PathLike[str] | Video]

_MANIFESTS = ("manifest.json", "manifest.csv")
_HEADS = "heads"
_LAYOUT = f"a folder with {' or '.join(_MANIFESTS)} and {_HEADS}/, or a folder of such folders"


def read_videos(
    source: VideoSource, read_manifest: Callable[[Path], Manifest], read_heads: Callable[[Path], list[Viewing]]
) -> list[Video]:
    """The videos of `source`, each with a name: its own, its folder's, or else its position."""
    entries = _entries(source)
    # Manifests are quick to read, so their faults are reported before any head file is parsed.
    manifests = {entry: read_manifest(entry) for entry in entries if isinstance(entry, Path)}
    videos = []
    for position, entry in enumerate(entries):
        if isinstance(entry, Video):
            videos.append(entry if entry.name else replace(entry, name=f"#{position}"))
        else:
            sizes_bits, segment_s = manifests[entry]
            viewings = read_heads(entry.parent / _HEADS)
            _require_one_video_per_file(viewings)
            videos.append(Video(sizes_bits, segment_s, viewings, entry.parent.name))
    return videos


def _require_one_video_per_file(viewings: Sequence[Viewing]) -> None:
    """Every viewing in a video's folder is played as one of that video, and joins its crowd."""
    first: dict[str, str] = {}
    for viewing in viewings:
        if first.setdefault(viewing.file, viewing.video) != viewing.video:
            raise InputError(
                f"{viewing.file} holds viewings of {excerpt(first[viewing.file])} and of {excerpt(viewing.video)}; "
                f"{_HEADS}/ is for one video, so split the file, or make each Video in Python from its own viewings"
            )


def video_files(source: VideoSource | None) -> list[Path]:
    """The manifests and head files behind `source`."""
    manifests = [] if source is None else [entry for entry in _entries(source) if isinstance(entry, Path)]
    return [file for manifest in manifests for file in (manifest, *trace_files(manifest.parent / _HEADS))]


def _entries(source: VideoSource) -> list[Video | Path]:
    """Each video of `source`, or the path of its manifest."""
    entries: list[Video | Path] = []
    for each in source if isinstance(source, list | tuple) and source else [source]:
        if isinstance(each, Video):
            entries.append(each)
        elif isinstance(each, str | os.PathLike) and os.fspath(each):
            entries += _manifests(Path(os.path.abspath(Path(each).expanduser())))  # noqa: PTH100 (keeps a link's name)
        else:
            raise InputError(f"videos holds {excerpt(each)}; expected a Video, {_LAYOUT}, or a non-empty list of these")
    return entries


def _manifests(root: Path) -> list[Path]:
    if root.is_file():
        raise InputError(f"{root} is a file; videos takes {_LAYOUT}")
    visible = [file.relative_to(root).parts for file in trace_files(root)]
    subfolders = [root / name for name in dict.fromkeys(parts[0] for parts in visible if len(parts) > 1)]
    is_video = root / _HEADS in subfolders or any((root / name).is_file() for name in _MANIFESTS)
    return [_manifest(folder) for folder in ([root] if is_video or not subfolders else subfolders)]


def _manifest(folder: Path) -> Path:
    found = [folder / name for name in _MANIFESTS if (folder / name).is_file()]
    if not found:
        raise InputError(f"{folder} has no manifest; videos takes {_LAYOUT}")
    if len(found) > 1:
        raise InputError(f"{folder} has both {' and '.join(_MANIFESTS)}; keep one")
    if not (folder / _HEADS).is_dir():
        raise InputError(f"{folder} has no folder {_HEADS}/; put the head movement of the video's viewers there")
    return found[0]
