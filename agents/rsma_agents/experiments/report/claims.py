"""Verdicts on the papers' claims, computed from per-seed results."""

from typing import NamedTuple

import pandas as pd

from rsma_agents.experiments.summary import ci95

REPRODUCED, NOT_REPRODUCED, WITHIN_NOISE = "reproduced", "not reproduced", "within noise"
TOLERANCE = 0.25


class Claim(NamedTuple):
    statement: str
    paper: str
    ours: str
    verdict: str


def positive(statement: str, margins: pd.Series, what: str, paper: str = "holds") -> Claim:
    """The claim that a per-seed margin, usually a paired difference, is above zero on average."""
    mean, interval = margins.mean(), ci95(margins.std(), len(margins))
    return Claim(statement, paper, f"{what}: {_text(mean, interval, '+')}", _verdict(mean, interval))


def equals(statement: str, paper: float, samples: pd.Series, unit: str = "") -> Claim:
    """The claim that a mean is the paper's figure, give or take `TOLERANCE` of it."""
    mean, interval = samples.mean(), ci95(samples.std(), len(samples))
    slack = TOLERANCE * abs(paper) - abs(mean - paper)
    return Claim(statement, f"{paper:g}{unit}", _text(mean, interval) + unit, _verdict(slack, interval))


def percent_change(new: pd.Series, old: pd.Series) -> pd.Series:
    """Per-seed values whose mean is the percentage change of the means, and whose spread is that of the ratio
    to first order.
    """
    ratio = new.mean() / old.mean()
    return 100 * (ratio - 1 + (new - ratio * old) / old.mean())


def _verdict(margin: float, interval: float) -> str:
    if margin - interval > 0:
        return REPRODUCED
    return NOT_REPRODUCED if margin + interval < 0 else WITHIN_NOISE


def _text(mean: float, interval: float, sign: str = "") -> str:
    digits = 2 if interval >= 0.1 else 3 if interval >= 0.01 else 4
    return f"{mean:{sign}.{digits}f} ± {interval:.{digits}f}".replace("-", "−")
