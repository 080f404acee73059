"""Verdicts on a paper's claims. Each takes samples as `rsma_agents.core.intervals` describes them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rsma_agents.core.intervals import Estimate, estimate, ratio_samples
from rsma_agents.core.measures import number_format, with_interval

REPRODUCED, NOT_REPRODUCED, INCONCLUSIVE = VERDICTS = "reproduced", "not reproduced", "inconclusive"
TOLERANCE = 0.25
"""How far from a quoted figure ours may be, as a share of it."""


class Claim(NamedTuple):
    """A row of the report. `paper` is what the claim asks for, and `ours` what was measured."""

    statement: str
    paper: str
    ours: str
    verdict: str


def exceeds(statement: str, higher: pd.Series, lower: pd.Series, unit: str = "", paper: str = "holds") -> Claim:
    """The claim that one mean is above another, judged by their paired difference."""
    gap = _measured(statement, higher - lower)
    digits = number_format([higher.mean(), lower.mean()], gap.ci95)
    first, second = (with_interval(each.mean(), np.nan, digits) for each in (higher, lower))
    difference = with_interval(gap.mean, gap.ci95, signed=True)
    ours = f"{first} against {_in(second, unit)}, a difference of {difference}"
    return Claim(statement, paper, ours, _verdict(gap.mean, gap.ci95))


def at_most(statement: str, limit: float, samples: pd.Series, unit: str = "") -> Claim:
    """The claim that a mean is under a limit."""
    mean, ci95, _ = _measured(statement, samples)
    ours = _in(with_interval(mean, ci95), unit)
    return Claim(statement, _in(f"at most {limit:.4g}", unit), ours, _verdict(limit - mean, ci95))


def at_least(statement: str, limit: float, samples: pd.Series, unit: str = "") -> Claim:
    """The claim that a mean is over a limit."""
    mean, ci95, _ = _measured(statement, samples)
    ours = _in(with_interval(mean, ci95), unit)
    return Claim(statement, _in(f"at least {limit:.4g}", unit), ours, _verdict(mean - limit, ci95))


def equals(statement: str, paper: float, samples: pd.Series, unit: str = "", tolerance: float = TOLERANCE) -> Claim:
    """The claim that a mean is the paper's figure, give or take the share `tolerance` of it."""
    mean, ci95, _ = _measured(statement, samples)
    slack = tolerance * abs(paper) - abs(mean - paper)
    return Claim(statement, _in(f"{paper:g}", unit), _in(with_interval(mean, ci95), unit), _verdict(slack, ci95))


def percent_change(new: pd.Series, old: pd.Series) -> pd.Series:
    """Samples of the change from one mean to another, in percent."""
    return 100 * (ratio_samples(new, old) - 1)


def _measured(statement: str, samples: pd.Series) -> Estimate:
    """A missing value would otherwise pass for an inconclusive result."""
    if len(samples) < 2 or not np.isfinite(samples).all():
        raise FloatingPointError(f"the claim {statement!r} needs two or more finite values, but got {samples.tolist()}")
    return estimate(samples)


def _verdict(margin: float, ci95: float) -> str:
    if margin - ci95 > 0:
        return REPRODUCED
    return NOT_REPRODUCED if margin + ci95 < 0 else INCONCLUSIVE


def _in(number: str, unit: str) -> str:
    return f"{number}{unit}" if unit in ("", "%") else f"{number} {unit}"
