"""The tournament, against a search of all scores."""

import numpy as np
import pytest

from rsma_gym.numerics.tournament import FINAL, play_all, rescore


@pytest.mark.parametrize("n_players", [1, 2, 5, 16, 23])
def test_the_final_holds_the_best_score_after_every_change(n_players):
    rng = np.random.default_rng(n_players)
    scores, winners = np.zeros(2 * n_players), np.zeros(2 * n_players, np.int64)
    scores[n_players:] = truth = rng.integers(5, size=n_players)
    play_all(scores, winners)
    for player, score in zip(rng.integers(n_players, size=100), rng.integers(5, size=100), strict=True):
        assert scores[FINAL] == truth[winners[FINAL]] == truth.max()
        if n_players.bit_count() == 1:
            assert winners[FINAL] == truth.argmax()
        truth[player] = score
        rescore(scores, winners, int(player), score)
