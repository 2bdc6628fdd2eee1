"""Growing overlapping groups of clauses, each of which may be one rule.

Each group starts at a clause or a catalogue entry and moves to where similar clauses are dense.
Only seeds are compared with the pool, so the work grows in step with the history.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from drift_pipeline.mining.meaning import Meaning
from drift_pipeline.mining.pool import Pool, Rows
from drift_pipeline.mining.weights import Features, Floats, logit, sigmoid

_SEED_SCORE = 0.1
_SEED_COVER = 0.85  # A clause this close to a seed would grow the same group.
_MOST_SEEDS = 1500
_CORE_COSINE = 0.6
_REACH_COSINE = 0.3
_SEED_BLOCK = 64
MEMBER_THRESHOLD = 0.35


@dataclass(frozen=True)
class Neighbourhood:
    """The clauses within reach of a centre, the best of each prompt."""

    rows: Rows
    weights: Floats  # How much each shaped the centre.
    features: Features


@dataclass(frozen=True)
class Group:
    """The clauses taken to be one rule, a prompt each and earliest first."""

    rows: Rows
    chances: Floats
    cosines: Floats
    overlaps: Floats
    centre: Floats


def _pick_seeds(pool: Pool, meaning: Meaning) -> Floats:
    _, firsts = np.unique(pool.texts, return_index=True)
    strength = np.bincount(pool.texts, pool.scores)
    order = firsts[np.argsort(-strength, kind="stable")][: (strength >= _SEED_SCORE).sum()]
    seeds = np.empty((_MOST_SEEDS, pool.vectors.shape[1]), np.float32)
    count = 0
    for row in order:
        if not count or (seeds[:count] @ pool.vectors[row]).max() < _SEED_COVER:
            seeds[count] = pool.vectors[row]
            count += 1
            if count == _MOST_SEEDS:
                break
    return np.concatenate([seeds[:count], meaning.prototypes[pool.scores @ pool.classes > 0.2]])


def _best_of_each_prompt(pool: Pool, rows: Rows, merit: Floats) -> Rows:
    order = np.lexsort((-merit, pool.prompts[rows]))
    return order[np.unique(pool.prompts[rows][order], return_index=True)[1]]


def _survey(pool: Pool, cosines: Floats) -> Neighbourhood | None:
    near = np.flatnonzero(cosines >= _REACH_COSINE)
    weights = np.sqrt(pool.scores[near]) * sigmoid((cosines[near] - _CORE_COSINE) * 16)
    best = _best_of_each_prompt(pool, near, weights)
    rows, weights = near[best], weights[best]
    if len(rows) < 2:
        return None

    # Each clause is compared with the others alone, or a small group would vouch for itself.
    rest = weights.sum() - weights + 1e-9
    vectors, classes, words = pool.vectors[rows], pool.classes[rows], pool.words[rows]
    total = weights.astype(np.float32) @ vectors
    along = vectors @ total
    cosine = (along - weights) / np.sqrt(
        np.maximum(total @ total - 2 * weights * along + weights**2, 1e-9)
    )
    agreement = classes @ (weights.astype(np.float32) @ classes) - weights * (classes**2).sum(
        axis=1
    )
    overlap = np.maximum(words @ (weights @ words) - weights, 0) / rest
    in_session = np.bincount(pool.sessions[rows], weights)[pool.sessions[rows]] - weights
    score = logit(pool.scores[rows])
    features = {
        "cosine": cosine.clip(0, 1),
        "core": cosines[rows],
        "agreement": np.sqrt(np.maximum(agreement / rest, 0)),
        "overlap": np.sqrt(overlap),
        "score": score,
        "score_by_cosine": score * cosine.clip(0, 1),
        "session": in_session / rest,
        "support": np.log(rest + 0.1),
    }
    return Neighbourhood(rows, weights, features)


def find_neighbourhoods(pool: Pool, meaning: Meaning) -> Iterator[Neighbourhood]:
    seeds = _pick_seeds(pool, meaning)
    pull = np.sqrt(pool.scores).astype(np.float32)
    seen = set()
    for start in range(0, len(seeds), _SEED_BLOCK):
        cosines = seeds[start : start + _SEED_BLOCK] @ pool.vectors.T
        centres = (pull * sigmoid((cosines - _CORE_COSINE) * 16)) @ pool.vectors
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
        for cosines in centres @ pool.vectors.T:
            core = np.flatnonzero(cosines > _CORE_COSINE).tobytes()
            if core not in seen and (neighbourhood := _survey(pool, cosines)):
                seen.add(core)
                yield neighbourhood


def form_group(pool: Pool, around: Neighbourhood, meaning: Meaning) -> Group | None:
    """Keep the clauses that probably carry the neighbourhood's rule, if two do."""
    chances = meaning.models["member"].predict(around.features)
    kept = chances >= MEMBER_THRESHOLD
    if kept.sum() < 2:
        return None
    rows = around.rows[kept]
    centre = chances[kept].astype(np.float32) @ pool.vectors[rows]
    cosines, overlaps = around.features["cosine"][kept], around.features["overlap"][kept]
    return Group(rows, chances[kept], cosines, overlaps, centre / np.linalg.norm(centre))
