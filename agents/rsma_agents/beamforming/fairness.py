"""Weights by which the users take turns, so that their mean rates over an episode come out fair."""

from typing import Literal

import numpy as np

Fairness = Literal["max-min", "proportional"]
_STEEPNESS = 0.04  # in nats of weight for each bit/s/Hz by which a user's total is ahead
_LEAST_TOTAL = 1.0


def fair_weights(fairness: Fairness, totals: np.ndarray) -> np.ndarray:
    """Weights (lanes, K) of at most 1: the slopes, by each user's total rate so far, of a measure of fairness.

    That is a soft minimum of the totals for "max-min", and the sum of their logarithms for "proportional".
    """
    least = totals.min(axis=1, keepdims=True)
    if fairness == "max-min":
        return np.exp(_STEEPNESS * (least - totals))
    return (_LEAST_TOTAL + least) / (_LEAST_TOTAL + totals)
