"""Learning scores over several ids: each family's mean, and the one figure that sums up a learner."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from rsma_agents.core.intervals import Estimate, estimate
from rsma_agents.experiments.commands.benchmark.lineup import family_of
from rsma_agents.experiments.commands.benchmark.protocol import LEARNING_IDS
from rsma_agents.experiments.commands.benchmark.scores import Standings

OVERALL = "all learning ids"
"""The name of the one figure."""


def mean_score(samples: Sequence[pd.Series]) -> Estimate:
    """The mean of several ids' scores, from each one's `score_samples`.

    The ids are averaged within each seed and run before the interval is taken. They use the same seeds, so their luck
    may be shared, and adding up their own variances would miss that.
    """
    return estimate(pd.concat(samples, axis=1).mean(axis=1, skipna=False))


def learning_scores(standings: Mapping[str, Standings]) -> pd.DataFrame:
    """A row for each agent and each set of ids `over` which it has a learning score, with its `mean` and `ci95`.

    It has one only if it has a score on every id of the set. It `competes` if it kept to the protocol on all of them.
    """
    samples: dict[str, dict[str, pd.Series]] = {}
    for env_id, each in standings.items():
        for agent, own in each.learning_samples.items():
            samples.setdefault(agent, {})[env_id] = own
    rows = []
    for name, env_ids in _sets_of_ids():
        for agent, by_id in samples.items():
            if all(env_id in by_id for env_id in env_ids):
                mean, ci95, _ = mean_score([by_id[env_id] for env_id in env_ids])
                competes = all(agent in standings[env_id].competitors for env_id in env_ids)
                rows.append((agent, name, mean, ci95, competes))
    return pd.DataFrame(rows, columns=["agent", "over", "mean", "ci95", "competes"])


def _sets_of_ids() -> Iterator[tuple[str, list[str]]]:
    """All learning ids, and then family by family their mean and each id. A family of one id needs no mean."""
    yield OVERALL, list(LEARNING_IDS)
    for family in dict.fromkeys(map(family_of, LEARNING_IDS)):
        env_ids = [env_id for env_id in LEARNING_IDS if family_of(env_id) == family]
        if len(env_ids) > 1:
            yield f"the family {family}", env_ids
        yield from ((env_id, [env_id]) for env_id in env_ids)
