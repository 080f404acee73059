"""Lists of JSON records."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.errors import LayoutError, excerpt
from rsma_gym.tables.rows import Table

_VALUE_START = re.compile(r"\S")
_RECORDS = re.compile(r'\s*(\[\s*)?\{\s*"')


def json_values(text: str, number: Callable[[str], object] = float) -> list[Any]:
    """The values that follow one another in the text, as in JSON Lines. `number` converts each number."""
    if "\\x" in text:  # a byte that is not UTF-8 arrives as \xe9, which JSON does not allow in a string
        text = re.sub(r"(\\\\)|\\(?=x[89a-f][0-9a-f])", r"\\\\", text)
    decoder, values, position = json.JSONDecoder(parse_int=number, parse_float=number), [], 0
    try:
        while start := _VALUE_START.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        found = text[error.pos :].partition("\n")[0]
        raise LayoutError(
            f"line {error.lineno}: found {excerpt(found) if found else 'the end of the line'}; "
            f"expected valid JSON ({error.msg}), so the file is cut short, damaged or of another format"
        ) from None
    return values


def parse_json(text: str) -> Any:
    """The text's one value, or a list of them if it has several. Every number comes back as a float."""
    values = json_values(text)
    return values[0] if len(values) == 1 else values


def json_records(text: str, number: Callable[[str], object] = float) -> list[Any]:
    """The records of a JSON text: in a list, one after another, or in a list under one key of an object."""
    values = json_values(text, number)
    if len(values) > 1:
        return values
    (root,) = values
    if not isinstance(root, dict):
        return as_list(root, "top level")
    keys = [key for key, value in root.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(keys) > 1:
        raise LayoutError(f"top level: found records under each of {excerpt(keys)}; expected one list, so keep one")
    return root[keys[0]] if keys else [root]


def record_table(text: str) -> Table | None:
    """The text as a table with the keys for its header, if it is JSON records."""
    if not _RECORDS.match(text):
        return None
    records = json_records(text, str)
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise LayoutError(f"record {number}: found {excerpt(record)}; expected an object, as the first record is")
    header = list(dict.fromkeys(chain.from_iterable(records)))
    rows = [["" if record.get(key) is None else str(record[key]) for key in header] for record in records]
    return Table(rows, list(range(1, len(rows) + 1)), ",", "record", header)


def member(record: object, key: str, place: str) -> Any:
    """The value of a key that the record must have. `place` names the record in the error."""
    if not isinstance(record, dict) or key not in record:
        found = f"the keys {excerpt(list(record))}" if isinstance(record, dict) else excerpt(record)
        raise LayoutError(f"{place}: found {found}; expected an object with the key {key!r}")
    return record[key]


def as_list(records: object, place: str) -> list[Any]:
    """The value itself, which must be a list that is not empty."""
    if not isinstance(records, list) or not records:
        raise LayoutError(f"{place}: found {excerpt(records)}; expected a list of at least one record")
    return records


def field(records: Sequence[Any], key: str, unit: str = "record", length: int | None = None) -> np.ndarray:
    """One key of every record: (n,) numbers, or (n, length) if each is a list of that length."""
    try:
        values = [record[key] for record in records]
    except (KeyError, TypeError):
        values = [member(record, key, f"{unit} {number}") for number, record in enumerate(records, 1)]
    if not _are_numbers(values, length):
        index = next(index for index, value in enumerate(values) if not _are_numbers([value], length))
        expected = "a number" if length is None else f"a list of {length} numbers"
        raise InputError(
            f"{unit} {index + 1}: {key} is {excerpt(values[index])}; expected {expected} without quotes, "
            "so correct it or remove the record"
        )
    return np.array(values)


def _are_numbers(values: list[Any], length: int | None) -> bool:
    if length is None:
        return set(map(type, values)) == {float}
    are_lists = set(map(type, values)) == {list} and set(map(len, values)) == {length}
    return are_lists and set(map(type, chain.from_iterable(values))) == {float}
