"""Lists of JSON records."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from rsma_gym.video.traces.errors import LayoutError, excerpt


def parse_json(text: str) -> Any:
    """Every number comes back as a float."""
    try:
        return json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        found = text[error.pos :].partition("\n")[0]
        raise LayoutError(
            f"line {error.lineno}: found {excerpt(found) if found else 'the end of the line'}; "
            f"expected valid JSON ({error.msg}); correct the file"
        ) from None


def member(record: Any, key: str, place: str) -> Any:
    if not isinstance(record, dict) or key not in record:
        found = f"the keys {excerpt(list(record))}" if isinstance(record, dict) else excerpt(record)
        raise LayoutError(f"{place}: found {found}; expected an object with the key {key!r}")
    return record[key]


def require_list(records: Any, place: str) -> None:
    if not isinstance(records, list) or not records:
        raise LayoutError(f"{place}: found {excerpt(records)}; expected a list of at least one record")


def field(records: Sequence[Any], key: str, unit: str = "record", length: int | None = None) -> np.ndarray:
    """One key of every record: (n,) numbers, or (n, length) if each is a list of that length."""
    values = [member(record, key, f"{unit} {number}") for number, record in enumerate(records, 1)]
    for number, value in enumerate(values, 1):
        if length is None:
            valid = type(value) is float
        else:
            valid = type(value) is list and list(map(type, value)) == [float] * length
        if not valid:
            expected = "a number" if length is None else f"a list of {length} numbers"
            raise ValueError(
                f"{unit} {number}: {key} is {excerpt(value)}; expected {expected} without quotes, "
                "so correct it or remove the record"
            )
    return np.array(values)
