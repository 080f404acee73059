"""The step info of a batch of episodes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


class InfoTable:
    """The info of all lanes in two arrays, so that a kernel fills it and two copies hand it out.

    `widths` gives each key's length, or None for a scalar. Those named in `index_keys` are held in the int64 array
    `indices`, the others in `floats`. `table[key]` is a view of one key, and `first_columns` tells a kernel where
    each key starts.
    """

    def __init__(self, n_lanes: int, widths: Mapping[str, int | None], index_keys: Sequence[str] = ()) -> None:
        floats, n_floats = _columns({key: width for key, width in widths.items() if key not in index_keys})
        indices, n_indices = _columns({key: widths[key] for key in index_keys})
        self._floats, self._indices = floats, indices
        self._places = list(floats.items()), list(indices.items())
        self._blank: dict[str, Any] = dict.fromkeys([*floats, *indices])  # copying it is quicker than growing a dict
        self.floats = np.zeros((n_lanes, n_floats))
        self.indices = np.zeros((n_lanes, n_indices), np.int64)

    def __getitem__(self, key: str) -> np.ndarray:
        """A view (lanes,) or (lanes, width). Do not keep it: a pickle would part it from the table."""
        return self.floats[:, self._floats[key]] if key in self._floats else self.indices[:, self._indices[key]]

    def __setitem__(self, key: str, value: Any) -> None:
        self[key][...] = value

    def first_columns(self) -> dict[str, int]:
        """Where each key starts in `floats` or `indices`. Give a kernel these as a named tuple."""
        places = self._floats | self._indices
        return {key: place.start if isinstance(place, slice) else place for key, place in places.items()}

    def lane(self, lane: int) -> dict[str, Any]:
        """One lane's info, in fresh arrays."""
        info, row = self._blank.copy(), self.floats[lane].copy()
        float_places, index_places = self._places
        for key, place in float_places:
            info[key] = row[place]
        if index_places:
            row = self.indices[lane].copy()
            for key, place in index_places:
                info[key] = row[place]
        return info

    def batch(self) -> dict[str, Any]:
        """Every lane's info, in fresh arrays."""
        info, (float_places, index_places) = self._blank.copy(), self._places
        for key, place in float_places:
            info[key] = self.floats[:, place].copy()
        for key, place in index_places:
            info[key] = self.indices[:, place].copy()
        return info


def _columns(widths: Mapping[str, int | None]) -> tuple[dict[str, int | slice], int]:
    places: dict[str, int | slice] = {}
    used = 0
    for key, width in widths.items():
        places[key] = used if width is None else slice(used, used + width)
        used += 1 if width is None else width
    return places, used
