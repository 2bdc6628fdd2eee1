"""Choosing among overlapping groups, and saying how likely each is to be a real rule."""

from collections.abc import Sequence

import numpy as np

from drift_pipeline.mining.growing import Group
from drift_pipeline.mining.meaning import Meaning
from drift_pipeline.mining.pool import Pool
from drift_pipeline.mining.weights import Features, logit

# A group that shares this much of its evidence with better ones is the same finding.
_MOST_SHARED = 0.4
_MOST_GROUPS = 200


def describe_group(pool: Pool, group: Group) -> dict[str, float]:
    rows, chances = group.rows, group.chances
    scores = np.sort(pool.scores[rows])
    sessions = len(set(pool.sessions[rows].tolist()))
    return {
        "prompts": np.log(len(rows)),
        "pair": len(rows) == 2,
        "sessions": np.log(sessions),
        "one_session": sessions == 1,
        "weeks": np.log(len(set((pool.days[rows] // 7).tolist()))),
        "wordings": np.log(len(set(pool.texts[rows].tolist()))),
        "chance": float(logit(chances.mean())),
        "score": float(logit(scores.mean())),
        "best_score": float(logit(scores[-1])),
        "second_score": float(logit(scores[-2])),
        "cosine": group.cosines.mean(),
        "overlap": group.overlaps.mean(),
        "catalogued": pool.classes[rows].mean(axis=0).max(),
        "corrections": pool.corrections[rows].mean(),
        # Past the size of the histories in training, more prompts tell nothing new.
        "history": np.log(np.clip(pool.history_size, 60, 1200)),
    }


def stack(cases: Sequence[dict[str, float]]) -> Features:
    return {name: np.array([case[name] for case in cases], float) for name in cases[0]}


def choose_groups(
    pool: Pool, groups: Sequence[Group], meaning: Meaning
) -> tuple[list[Group], Features]:
    """Keep the best of each set of overlapping groups, with the features that rank them."""
    features = stack([describe_group(pool, group) for group in groups])
    merit = meaning.models["group"].predict(features)
    taken = np.zeros(len(pool.clauses), bool)
    chosen: list[Group] = []
    cases = []
    for place in np.argsort(-merit, kind="stable"):
        group = groups[place]
        shared = taken[group.rows].mean()
        if shared < _MOST_SHARED:
            closest = max((float(other.centre @ group.centre) for other in chosen), default=0.0)
            cases.append(
                {
                    "merit": float(logit(merit[place])),
                    "shared": shared,
                    "echo": max(closest - 0.4, 0),
                }
            )
            chosen.append(group)
            taken[group.rows] = True
            if len(chosen) == _MOST_GROUPS:
                break
    return chosen, stack(cases)
