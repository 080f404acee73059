"""The agent's tuning choices: numbers that neither the problem nor the mathematics fixes.

They were chosen on seeds from 1000 up, one set for all scenarios. After a change, run `benchmarks/covariance.py`.

Numbers that only trade time for accuracy are in `sizes.py`.
"""

import numpy as np

# What a channel is expected to be like. A step is the distance between neighbouring centres of clusters.

DRIFTS = np.array([0, 0.03, 0.2], np.float32)
"""The variances that a cluster's random walk may gain in a slot, in squared steps. On 64 antennas, the two that move
suit users who turn by about 0.03° and 0.15° a slot."""

DRIFT_PRIOR = np.array([0.6, 0.25, 0.15], np.float32)
"""How likely each of those is at first."""

SURPRISE = 1e-3
"""The weight of what one lasting cluster does not foresee: the share of its power that may come from anywhere, and
the chance in a slot that a moving one takes another width or drift. At zero, one odd gain could rule out the truth."""

MODEL_ERROR = 0.1
"""The relative variance by which even the right cluster misses a column's mean gain. So n gains of one column are
worth n / (1 + n · this), and the most sensed columns do not judge alone."""

SAME_BEAM = 0.7
"""Two unit beams with |aᴴb|² above this count as one direction, where the array's shape is not known."""

# How far evidence is trusted.

SWEEP_WORTH = 0.15
"""The independent gains per antenna that the sweep counts as. One draw has at most 1, and a cluster's far fewer."""

SWEEP_FLOOR = 0.05
"""The sweep is not trusted to show anything weaker than this share of its mean gain."""

STALE_DRIFT = 1.5
"""Once a user has drifted by so many squared steps, a gain keeps 1/e of its weight."""

LEVEL_NOISE = 0.15
"""The variance that fading alone gives the logarithm of a slot's mean gain. Only the rest is taken for shadowing."""

# When the estimate departs from one cluster.

TO_REFIT = 2.0
"""The standard errors by which the gains must miss a spectrum before it is refitted, which changes every mean gain."""

TO_CORRECT = 0.5
"""The same before single mean gains are corrected, which is safer."""

MISS_WHILE_MOVING = 0.3
"""The relative variance by which a moving user's gains may miss without a refit. A few recent gains shape a spectrum
worse than a cluster that nearly fits."""

REFIT_ELSEWHERE = 0.2
"""The share of a refit's start that is spread over all clusters, so that a second one can be found."""

FIT_STEPS = 16
"""Fitting a spectrum stops after so many steps, which keeps it smooth where the gains say little."""

# How variation in time is read from pairs of gains.

ANCHOR_SLOTS = 8
"""A column's older gain is replaced after so many slots, so that one odd gain does not colour all old pairs."""

MOST_PAIRS = 300
"""The most that the pairs of one age are worth, since they overlap and the model is approximate."""

EFFECT_COST = 6.0
"""The log-likelihood that memory, a line of sight or shadowing must gain before it is believed. It is high because
the likelihood takes the columns of one slot to be independent, which they are not."""

POOLING = 0.3
"""The weight of all users' evidence in each user's estimate."""

MOST_POOLED = 20
"""The most log-likelihood that one user brings to that pool, so that users can still differ."""

TRACKABLE = 0.6
"""The slot correlation from which the channel is tracked. Below it, a forecast gains less than its few draws lose."""

# Choosing precoders. A price is the natural logarithm of what a whole budget of power must buy, in standard deviations
# of the precoders' values.

FIRST_PRICE = 0.5
"""A guess at the price that spends the budget."""

FIRST_PRICE_SLOTS = 50
"""The slots of experience that this guess is worth."""

PRICE_RESPONSE = 0.025
"""The share of the budget that a price higher by 1 is expected to save. A lower figure repays a debt more abruptly."""

PRICE_RANGE = np.array([0.4, 1.0, 2.5, 8.0])
"""Candidates are kept for these multiples of the present cost of a watt, since it moves while a plan lasts."""

SPREAD_BONUS = 0.5
"""At a glance, a precoder scores its mean value plus so many standard deviations, as the env picks the best of N."""
