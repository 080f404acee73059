"""The names under which recordings appear in results and are split. They do not depend on where the data is kept."""

from collections import Counter
from collections.abc import Sequence

from rsma_gym.video.traces import Viewing


def labelled(viewings: Sequence[Viewing]) -> list[Viewing]:
    """The viewings, each with a viewer. One that has none counts as a person of its own, named by its position."""
    return [each if each.viewer else each.named(viewer=f"#{index}") for index, each in enumerate(viewings)]


def viewing_names(viewings: Sequence[Viewing]) -> list[str]:
    """`video/viewer` for each viewing. Where a viewer saw a video again, the later ones get a number."""
    names: dict[object, str] = {}
    seen: Counter[str] = Counter()
    ordered = []
    for index, viewing in enumerate(labelled(viewings)):
        name = f"{viewing.video}/{viewing.viewer}" if viewing.video else viewing.viewer
        # A file that is listed twice is still one recording.
        identity = (viewing.file, name) if viewing.file else index
        if identity not in names:
            seen[name] += 1
            names[identity] = name if seen[name] == 1 else f"{name} ({seen[name]})"
        ordered.append(names[identity])
    return ordered
