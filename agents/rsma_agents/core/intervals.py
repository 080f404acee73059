"""Means with 95% intervals, for episodes that may share recordings.

Samples are a pandas Series, or a DataFrame with a column for each quantity. The index's first level is the seed, and
each further level names a recording that seeds may share, such as a viewing. An empty label shares nothing.
A level named `run` is no recording: it says which training of a learner gave each sample.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy.special import stdtr, stdtrit

LEVEL = 0.95
RUN = "run"
_BISECTIONS, _SMALLEST_P = 26, 1e-30
_FEWEST = {"video": 5, "viewer": 5}
"""Fewer of these tell too little of how they differ. Intervals then cover only those that were played, and say so."""


class Estimate(NamedTuple):
    """A mean, the half-width of its 95% interval, and the two-sided p-value of the hypothesis that it is 0."""

    mean: float
    ci95: float
    p: float


class _Spread(NamedTuple):
    """The variance of each column's mean, and its degrees of freedom."""

    variance: np.ndarray
    freedom: np.ndarray


def estimate(samples: pd.Series) -> Estimate:
    """The mean of `samples`, as `estimates` gives it."""
    return Estimate(*estimates(samples.to_frame()).iloc[0].tolist())


def estimates(samples: pd.DataFrame, rival: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row for each column of `samples`, with the fields of `Estimate`. Missing values are left out.

    The interval is the widest of Student's over the seeds, one for each shared level, and one for the shared levels
    together. The p-value is likewise the largest, so it is under 0.05 just when the interval leaves out 0. A single
    seed has neither.

    Where there are several runs, the variance of their means is added to each. So is that of the runs of `rival`,
    which holds the samples of another learner whose mean has been taken from the columns of the same names.
    """
    values = samples.to_numpy(float)
    present = ~np.isnan(values)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(values, axis=0) / present.sum(axis=0)
        spreads = _spreads(np.where(present, values - mean, 0), present, _without_runs(samples.index))
        parts = [samples, *([] if rival is None else [rival.reindex(columns=samples.columns)])]
        of_runs = [_run_spread(each) for each in parts if _count_runs(each.index) > 1]
        sums = [[each, *of_runs] for each in spreads]
        half_width = [_half_width(each, 1 - LEVEL) for each in sums]
        p = [_p_value(each, np.abs(mean)) for each in sums]
    return pd.DataFrame({"mean": mean, "ci95": np.fmax.reduce(half_width), "p": np.fmax.reduce(p)}, samples.columns)


def ratio_samples(above: pd.Series, below: pd.Series) -> pd.Series:
    """Values whose mean is r = mean(above) / mean(below), and whose spread is that of r to first order.

    They are r + (above − r·below) / mean(below), so `estimate` gives the ratio's interval by the delta method.
    """
    ratio = above.mean() / below.mean()
    return ratio + (above - ratio * below) / below.mean()


def holm(p_values: npt.ArrayLike) -> np.ndarray:
    """Holm's correction: the chance that any true hypothesis ends under a level is at most that level.

    The k-th smallest of m values is multiplied by m − k + 1, and none may end below a smaller one. NaN is no test.
    """
    p = np.asarray(p_values, float)
    n_tests = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:n_tests]
    corrected = np.full(p.shape, np.nan)
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(n_tests, 0, -1)), 1)
    return corrected


def indexed(rows: pd.DataFrame, recordings: Sequence[str]) -> pd.DataFrame:
    """Rows of results as samples: indexed by the seed, by those of `recordings` that they name, and by any run."""
    labels = {name: rows[name].astype("string").fillna("") for name in (*recordings, RUN) if name in rows}
    return rows.assign(**labels).set_index(["seed", *labels])


def coverage(index: pd.Index) -> str:
    """What the intervals of samples with this index cover, as far as recordings go. Empty if none is shared."""
    if RUN in index.names:  # all runs play the same episodes
        runs = index.get_level_values(RUN)
        index = _without_runs(index[runs == runs[0]])
    levels = dict(zip(index.names[1:], _levels(index)[1:], strict=True))
    shared = _outermost(_shared(index, levels))
    counts = {name: codes.max() + 1 for name, codes in levels.items() if codes.max() + 1 < len(index)}
    single = [name.replace("_", " ") for name, count in counts.items() if count == 1]
    few = [f"{count} {name}s" for name, count in counts.items() if 1 < count < _FEWEST.get(name, 0)]
    sentences = []
    if shared:
        names = " and ".join(f"{name.replace('_', ' ')} ({counts[name]} of them)" for name in shared)
        sentences.append(f"Seeds share recordings, so intervals are clustered by {names}.")
    if few:
        sentences.append(f"There are only {' and '.join(few)}, so intervals cover only those.")
    if single:
        sentences.append(f"Every seed plays the same {' and '.join(single)}, and intervals cover that alone.")
    return " ".join(sentences)


def _without_runs(index: pd.Index) -> pd.Index:
    return index.droplevel(RUN) if RUN in index.names else index


def _count_runs(index: pd.Index) -> int:
    return index.get_level_values(RUN).nunique() if RUN in index.names else 0


def _run_spread(samples: pd.DataFrame) -> _Spread:
    """Student's variance of the runs' means. A column that no two runs have gets none."""
    means = samples.groupby(RUN).mean()
    return _Spread(means.sem().fillna(0).to_numpy(float) ** 2, np.maximum(means.count().to_numpy() - 1, 1))


def _half_width(spreads: Sequence[_Spread], miss_rate: float | np.ndarray) -> np.ndarray:
    """Of the interval for a sum of independent variances: the root of the sum of each one's own, squared.

    That keeps its level whichever is larger. With Satterthwaite's degrees of freedom, three runs cover only 92%.
    """
    return np.sqrt(sum(stdtrit(each.freedom, miss_rate / 2) ** 2 * each.variance for each in spreads))


def _p_value(spreads: Sequence[_Spread], distance: np.ndarray) -> np.ndarray:
    """The miss rate at which the interval just reaches that far."""
    error = np.sqrt(sum(each.variance for each in spreads))
    ratio = np.where(distance == 0, 0, distance / error)
    # It lies between Student's for the most and for the fewest degrees of freedom, which for one variance are equal.
    alone = np.array([2 * stdtr(each.freedom, -ratio) for each in spreads])
    low, high = alone.min(axis=0), alone.max(axis=0)
    for _ in range(_BISECTIONS if len(spreads) > 1 else 0):
        middle = np.sqrt(np.maximum(low, _SMALLEST_P) * high)
        reaches = _half_width(spreads, middle) >= distance
        low, high = np.where(reaches, middle, low), np.where(reaches, high, middle)
    return high


def _shared(index: pd.Index, levels: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The levels that some rows share, and that have enough groups to cluster by."""
    return {name: codes for name, codes in levels.items() if _FEWEST.get(name, 2) <= codes.max() + 1 < len(index)}


def _outermost(levels: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Without each level whose groups lie within another's, as viewings do within videos."""
    kept = dict(levels)
    for name, codes in levels.items():
        others = (other for other_name, other in kept.items() if other_name != name)
        if any(_crossed([codes, other]).max() == codes.max() for other in others):
            del kept[name]
    return kept


def _crossed(levels: Sequence[np.ndarray]) -> np.ndarray:
    """The groups of rows that agree in all of `levels`."""
    return np.unique(levels, axis=1, return_inverse=True)[1].ravel()


def _levels(index: pd.Index) -> list[np.ndarray]:
    """For each level, the rows' groups as numbers from 0."""
    unshared = -1 - np.arange(len(index))
    levels = (index.get_level_values(position).to_numpy(object) for position in range(index.nlevels))
    return [pd.factorize(np.where(labels == "", unshared, pd.factorize(labels)[0]))[0] for labels in levels]


def _spreads(residuals: np.ndarray, present: np.ndarray, index: pd.Index) -> Iterator[_Spread]:
    """Over the seeds, over each shared level, and over all those together.

    Videos and links each add their own variance, which neither level sees whole. The last spread adds them up, and
    takes out what was counted twice: V(video) + V(link) − V(video and link), and so on for more levels. Its degrees
    of freedom are the levels' harmonic mean, weighted by variance; Satterthwaite's would cover only 94%.
    """
    levels = _levels(index)
    yield _jackknife(residuals, present, levels[0])
    sharing = _shared(index, dict(zip(index.names, levels, strict=True)))
    spreads = {name: _jackknife(residuals, present, codes) for name, codes in sharing.items()}
    yield from spreads.values()
    if len(outermost := _outermost(sharing)) > 1:
        shared, each = list(outermost.values()), [spreads[name] for name in outermost]
        total = sum(spread.variance for spread in each)
        freedom = total / sum(spread.variance / spread.freedom for spread in each)
        for size in range(2, len(shared) + 1):
            for crossed in combinations(shared, size):
                total = total - (-1) ** size * _jackknife(residuals, present, _crossed(crossed)).variance
        yield _Spread(np.asarray(total), np.asarray(freedom))


def _jackknife(residuals: np.ndarray, present: np.ndarray, codes: np.ndarray) -> _Spread:
    """(G − 1)/G · Σ (the mean without group g − the mean)², over G groups.

    For groups of one size that is Student's variance of the groups' means, with G − 1 degrees of freedom. Groups of
    unequal sizes n count as only (Σn)² / Σn² groups.
    """
    sums, sizes = np.zeros((2, codes.max() + 1, residuals.shape[1]))
    np.add.at(sums, codes, residuals)
    np.add.at(sizes, codes, present)
    n_groups, n_rows = np.count_nonzero(sizes, axis=0), sizes.sum(axis=0)
    variance = (n_groups - 1) / n_groups * ((sums / (n_rows - sizes)) ** 2).sum(axis=0)
    variance[n_groups < 2] = np.nan
    effective = n_rows**2 / (sizes**2).sum(axis=0)
    return _Spread(variance, np.maximum(effective - 1, 1))
