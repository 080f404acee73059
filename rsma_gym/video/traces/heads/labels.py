"""Naming the viewer and the video of a viewing whose file does not."""

import re
from pathlib import Path

from rsma_gym.core import InputError
from rsma_gym.tables.errors import excerpt
from rsma_gym.video.traces.viewing import Viewing

# What each placeholder of `head_names` matches.
_PLACEHOLDERS = {"{viewer}": "(?P<viewer>[^/]+)", "{video}": "(?P<video>[^/]+)", "*": "[^/]*"}
_PLACEHOLDER = re.compile(r"(\{viewer\}|\{video\}|\*)")
_FOLDER_WITHIN_A_VIDEO = "heads"


def checked_pattern(names: str) -> str:
    """`head_names` as a regular expression for the end of a path, with or without its extension."""
    pieces = _PLACEHOLDER.split(names) if isinstance(names, str) else []
    counts = pieces.count("{viewer}"), pieces.count("{video}")
    if max(counts) != 1 or any("{" in text for text in pieces[::2]):
        raise InputError(
            f"head_names is {excerpt(names)}; expected the end of a path with {{viewer}}, {{video}} or both, "
            'each once, such as "{viewer}/{video}" or "{video}_user{viewer}_*"'
        )
    return "(?:^|/)" + "".join(_PLACEHOLDERS.get(piece, re.escape(piece)) for piece in pieces) + "$"


def label_from_path(viewing: Viewing, pattern: str | None) -> Viewing:
    """Fill in what the file's content left unnamed: from the pattern, and failing that from the file and its folder.

    A file that names its viewers is one video. Any other is one viewer, and its folder is the video.
    """
    path = Path(viewing.file)
    found = {}
    if pattern is not None:
        match = re.search(pattern, path.with_name(path.stem).as_posix()) or re.search(pattern, path.as_posix())
        if match is None:
            raise InputError("its path does not end as head_names says; correct head_names, or move the file away")
        found = match.groupdict()
    viewer, video = viewing.viewer or found.get("viewer"), viewing.video or found.get("video")
    folder = path.parent.parent if path.parent.name == _FOLDER_WITHIN_A_VIDEO else path.parent
    return viewing.named(viewer=viewer or path.stem, video=video or (path.stem if viewing.viewer else folder.name))
