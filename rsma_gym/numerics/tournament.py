"""Keeping track of the best of many scores while they change, one at a time.

A tournament of n players is a binary tree in two arrays of length 2n, `scores` and `winners`. Player i is node n + i,
and every node before those holds the better of the nodes 2·node and 2·node + 1. The first of the two wins a tie, so
where n is a power of 2, that is the player with the lowest number.
"""

import numpy as np

from rsma_gym.numerics.kernels import formula

FINAL = 1
"""The node that holds the best score and its player."""


@formula
def play_all(scores: np.ndarray, winners: np.ndarray) -> None:
    """Fill in the tournament, of which only the players' scores have been written."""
    n_players = len(scores) // 2
    for player in range(n_players):
        winners[n_players + player] = player
    for node in range(n_players - 1, 0, -1):
        better = np.uint64(2 * node + (scores[2 * node + 1] > scores[2 * node]))
        scores[node], winners[node] = scores[better], winners[better]


@formula
def rescore(scores: np.ndarray, winners: np.ndarray, player: int, score: float) -> None:
    """Give one player a new score, and replay the matches on its way to the final."""
    one = np.uint64(1)  # unsigned indices spare Numba a check for negative ones
    node = np.uint64(len(scores) // 2 + player)
    scores[node] = score
    while node > FINAL:
        rival = node ^ one
        rival_score, rival_player = scores[rival], winners[rival]
        # Without `and` and `or` there is no branch, which the processor would guess wrongly half of the time.
        loses = (rival_score > score) | ((rival_score == score) & (rival < node))
        player = rival_player if loses else player
        score = max(score, rival_score)
        node >>= one
        scores[node], winners[node] = score, player
