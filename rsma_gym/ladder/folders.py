"""From the `videos` argument to videos. A video's folder holds a manifest and `heads/`."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rsma_gym.core import InputError, checks
from rsma_gym.ladder.manifests import Listed
from rsma_gym.ladder.video import Video
from rsma_gym.tables.errors import excerpt
from rsma_gym.tables.paths import matches, trace_files
from rsma_gym.video.traces import Viewing

VideoInput = str | os.PathLike[str] | Video | Sequence[str | os.PathLike[str] | Video]
Levels = Sequence[int] | Mapping[str, Sequence[int]]
"""The levels to use of every video, or of some by their names."""

_MANIFESTS = ("manifest.json", "manifest.csv")
_HEADS = "heads"
_LAYOUT = f"a folder with {' or '.join(_MANIFESTS)} and {_HEADS}/, or a folder of such folders"


def read_videos(
    source: VideoInput,
    levels: Levels | None,
    read_manifest: Callable[[Path, Sequence[int] | None], Listed],
    read_heads: Callable[[Path], list[Viewing]],
) -> list[Video]:
    """The videos of `source`, each with a name: its own, its folder's, or else its position.

    One error names the faults of all of them.
    """
    entries = _entries(source)
    names = [entry.name or f"#{position}" for position, entry in enumerate(entries)]
    for name in levels if isinstance(levels, Mapping) else ():
        checks.choice("a video in levels", name, names)
    videos: list[Video] = []
    faults: list[str] = []
    for name, entry in zip(names, entries, strict=True):
        picked = levels.get(name) if isinstance(levels, Mapping) else levels
        if isinstance(entry, Video):
            with _noting(faults, f"the video {name}: "):
                videos.append((entry if entry.name else replace(entry, name=name)).with_levels(picked))
            continue
        listed = viewings = None
        with _noting(faults):
            listed = read_manifest(_manifest(entry), picked)
        if (entry / _HEADS).is_dir():
            with _noting(faults):
                viewings = read_heads(entry / _HEADS)
                _require_one_video_per_file(viewings)
        if listed and viewings:
            videos.append(Video(listed.sizes_bits, listed.segment_s, viewings, name, listed.scores))
    if faults:
        raise InputError("\n".join(dict.fromkeys(faults)))
    return videos


@contextmanager
def _noting(faults: list[str], place: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        faults.append(f"{place}{error}")


def _require_one_video_per_file(viewings: Sequence[Viewing]) -> None:
    """Every viewing in a video's folder is played as one of that video, and joins its crowd."""
    first: dict[str, str] = {}
    for viewing in viewings:
        if first.setdefault(viewing.file, viewing.video) != viewing.video:
            raise InputError(
                f"{viewing.file} holds viewings of {excerpt(first[viewing.file])} and of {excerpt(viewing.video)}; "
                f"{_HEADS}/ is for one video, so split the file, or make each Video in Python from its own viewings"
            )


def video_folders(source: VideoInput | None) -> list[Path]:
    """The folder of each video of `source` that has one."""
    return [] if source is None else [entry for entry in _entries(source) if isinstance(entry, Path)]


def video_files(source: VideoInput | None) -> list[Path]:
    """The manifests and head files behind `source`."""
    return [file for folder in video_folders(source) for file in (_manifest(folder), *trace_files(folder / _HEADS))]


def _entries(source: VideoInput) -> list[Video | Path]:
    """Each video of `source`, or its folder."""
    entries: list[Video | Path] = []
    for each in source if isinstance(source, list | tuple) and source else [source]:
        if isinstance(each, Video):
            entries.append(each)
        elif isinstance(each, str | os.PathLike) and os.fspath(each):
            for match in matches(each):
                entries += _folders(Path(os.path.abspath(match)))  # noqa: PTH100 (keeps a link's name)
        else:
            raise InputError(f"videos holds {excerpt(each)}; expected a Video, {_LAYOUT}, or a non-empty list of these")
    return entries


def _folders(root: Path) -> list[Path]:
    if root.is_file():
        raise InputError(f"{root} is a file; videos takes {_LAYOUT}")
    visible = [file.relative_to(root).parts for file in trace_files(root)]
    subfolders = [root / name for name in dict.fromkeys(parts[0] for parts in visible if len(parts) > 1)]
    is_video = root / _HEADS in subfolders or any((root / name).is_file() for name in _MANIFESTS)
    return [root] if is_video or not subfolders else subfolders


def _manifest(folder: Path) -> Path:
    found = [folder / name for name in _MANIFESTS if (folder / name).is_file()]
    if not found:
        raise InputError(f"{folder} has no manifest; videos takes {_LAYOUT}")
    if len(found) > 1:
        raise InputError(f"{folder} has both {' and '.join(_MANIFESTS)}; keep one")
    if not (folder / _HEADS).is_dir():
        raise InputError(f"{folder} has no folder {_HEADS}/; put the head movement of the video's viewers there")
    return found[0]
