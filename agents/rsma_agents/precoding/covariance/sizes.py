"""How much work the agent does. These numbers trade time for accuracy; the tuning choices are in `tuning.py`."""

import numpy as np

# The grids on which estimates lie.

WIDTHS = np.array([0.25, 0.6, 1.2, 2, 2.9, 4, 5.6, 9, np.inf], np.float32)
"""The standard deviations that a cluster may have, in steps between centres. The last is a flat spectrum."""

FEWEST_CELLS = (64, 16)
"""Directions along a side of a linear and of a planar array. A cluster would fit between coarser ones."""

MOST_CENTRES = 128
"""Places for a cluster, and twice as many on a planar array. A larger array's spectrum is estimated no finer."""

AGES = 2.0 ** (np.arange(18) / 2)
"""The ages, in slots, by which pairs of gains are sorted."""

CORRELATIONS = np.concatenate([[1 - 1e-5], 1 - np.geomspace(1e-4, 0.25, 36), np.linspace(0.7, 0.3, 5), [0]])
"""The slot correlations that are tried."""

STEADY_SHARES = np.array([0, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 0.95])
"""The shares of the power in a line of sight that are tried."""

SHADOWINGS = np.linspace(0, 3, 16)
"""The standard deviations of ln(level) between which shadowing is interpolated."""

# How much of the evidence is read.

MOST_COLUMNS = 2000
"""Of the codebook, for a look at its geometry or at the sweep's spectrum."""

JUDGES = 60
"""The most sensed precoders, whose mean gains test a cluster."""

RETRIEVAL_PROBES = 40
"""Per antenna, to recover the sweep's channel. About four determine it, and more make the search settle sooner."""

# Plans. The race's sizes are for each place of a subset.

SHORTEST_PLAN, LONGEST_PLAN = 3, 256
"""In slots."""

DRAWS, FEWEST_DRAWS = 112, 64
"""For a plan of one slot at an `effort` of 1, and for any round of the race after the glance."""

GLANCE_DRAWS, CONTENDERS, FINALISTS = 12, 14, 4
"""The race: a glance at the whole codebook, a quarter of the draws for the contenders, and all for the finalists."""

MOST_PLACES = 12
"""The search takes time cubic in the subset's size, so further places are simply filled."""

PRICE_STEP = 0.1
"""Prices closer than this share one choice."""

# Tracking.

ERRORS = 40
"""Draws of the forecast's error, on which the candidates are valued in every slot."""

SLOTS_BETWEEN_GLANCES = 6
"""A glance at the whole codebook costs more than a slot."""
