"""Times that are written as dates. The year must come first, since 01/02/2030 may be in either of two months."""

import re
from datetime import UTC, datetime

import numpy as np

from rsma_gym.tables.errors import SampleError, excerpt

DATE = re.compile(r"(\d{4})[-/.](\d\d)[-/.](\d\d)[T _](\d\d)[:.](\d\d)[:.](\d\d(?:[.,]\d+)?) ?(Z|[-+][\d:]+)?", re.I)
LIKE_A_DATE = re.compile(r"\d[/:]\d|\d[-.]\d+[-.]\d")


def unix_seconds(cells: list[str], name: str) -> np.ndarray:
    """The dates of the column `name` as (n,) seconds. One that names no time zone is taken as UTC."""
    seconds = np.empty(len(cells))
    for index, cell in enumerate(cells):
        match = DATE.fullmatch(cell.upper())
        try:
            moment = datetime.fromisoformat("{}-{}-{}T{}:{}:{}{}".format(*match.groups("")) if match else "")
        except ValueError:
            raise SampleError(
                index, f"{name} is {excerpt(cell)}; expected a date from its year to its second, as 2030-01-31 23:59:00"
            ) from None
        seconds[index] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return seconds
