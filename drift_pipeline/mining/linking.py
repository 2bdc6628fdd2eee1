"""Joining wordings that state the same rule, by average linkage.

Wordings are linked in blocks of bounded size and the blocks' groups are then linked with each
other, so the work grows in step with the history.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from drift_pipeline.mining.pool import Pool, Rows
from drift_pipeline.mining.stance import are_opposed
from drift_pipeline.mining.weights import Floats

CLEAR_SCORE = 0.18
# Spelling catches what the encoder cannot know: a project's own tools and names.
_SPELLING_SHARE = 0.35
_LINK = 0.45
_JOIN = 0.48
_JOIN_SLOPE = 0.15
_MERGE_COSINE = 0.72
_BLOCK = 2000
_DENSE_ROWS = 64
# So far apart that no average brings a rule and its opposite together.
_OPPOSED = -20.0


def _multiply(left: sparse.csr_array, right: sparse.csr_array) -> Floats:
    """Return the product of each pair of rows. Nearly all are nonzero, so dense is faster."""
    parts = (right[at : at + _DENSE_ROWS] for at in range(0, right.shape[0], _DENSE_ROWS))
    return np.hstack([left @ part.T.toarray(order="C") for part in parts])


def compare_groups(pool: Pool, left: Sequence[Rows], right: Sequence[Rows]) -> Floats:
    """Return the mean similarity between the wordings of each pair of groups."""

    def average(groups: Sequence[Rows]) -> tuple[Floats, sparse.csr_array]:
        sizes = np.array([len(group) for group in groups])
        rows = np.repeat(np.arange(len(groups)), sizes)
        means = sparse.csr_array(
            ((1 / sizes[rows]).astype(np.float32), (rows, np.concatenate(groups))),
            (len(groups), len(pool.texts)),
        )
        return means @ pool.vectors, means @ pool.spellings

    (vectors, spellings), (other_vectors, other_spellings) = average(left), average(right)
    similarity = (1 - _SPELLING_SHARE) * (vectors @ other_vectors.T)
    return np.asarray(similarity + _SPELLING_SHARE * _multiply(spellings, other_spellings))


def _link(pool: Pool, groups: Sequence[Rows], similarity: Floats, least: float) -> list[Rows]:
    if len(groups) < 2:
        return list(groups)
    for first, second in np.argwhere(np.triu(similarity >= 0.8 * least, 1)).tolist():
        if are_opposed(pool.texts[groups[first][0]], pool.texts[groups[second][0]]):
            similarity[first, second] = _OPPOSED
    distances = squareform(np.maximum(1 - similarity, 0).round(4), checks=False)
    labels = fcluster(linkage(distances, "average"), 1 - least, "distance")
    return [
        np.concatenate([groups[place] for place in np.flatnonzero(labels == label).tolist()])
        for label in dict.fromkeys(labels.tolist())
    ]


def _merge_close(pool: Pool, groups: Sequence[Rows]) -> list[Rows]:
    """Merge groups that differ in their words alone: their centres mean the same."""
    centres = np.stack([pool.vectors[group].mean(axis=0) for group in groups])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return _link(pool, groups, centres @ centres.T, _MERGE_COSINE)


def _link_blocks(pool: Pool, wordings: Rows, scores: Floats, least: float) -> list[Rows]:
    # In order of catalogue class, so that a block holds wordings that may belong together.
    wordings = wordings[np.argsort(pool.classes[wordings].argmax(axis=1), kind="stable")]
    groups: list[Rows] = []
    for start in range(0, len(wordings), _BLOCK):
        block = wordings[start : start + _BLOCK]
        singles = list(block[np.argsort(-scores[block], kind="stable"), None])
        groups += _link(pool, singles, compare_groups(pool, singles, singles), least)
    strength = np.bincount(pool.wordings, pool.scores)
    groups = sorted(groups, key=lambda group: -strength[group].sum())[:_BLOCK]
    if len(wordings) > _BLOCK:
        return _link(pool, groups, compare_groups(pool, groups, groups), least)
    return groups


def _attach(pool: Pool, groups: Sequence[Rows], faint: Rows, scores: Floats) -> list[Rows]:
    """Add each faint wording to the group that it is close to, if there is one."""
    joining: list[list[int]] = [[] for _ in groups]
    for start in range(0, len(faint), _BLOCK):
        block = faint[start : start + _BLOCK]
        similarity = compare_groups(pool, list(block[:, None]), groups)
        # The fainter a clause, the closer it must be.
        needed = _JOIN + _JOIN_SLOPE * np.log(CLEAR_SCORE / scores[block])
        for row in np.flatnonzero(similarity.max(axis=1) >= needed):
            best = int(similarity[row].argmax())
            if not are_opposed(pool.texts[block[row]], pool.texts[groups[best][0]]):
                joining[best].append(block[row])
    return [np.array([*group, *more], np.intp) for group, more in zip(groups, joining, strict=True)]


def link_wordings(pool: Pool) -> list[Rows]:
    """Group the wordings. Each group starts with its clearest one."""
    scores = np.zeros(len(pool.texts))
    np.maximum.at(scores, pool.wordings, pool.scores)
    if not (groups := _link_blocks(pool, np.flatnonzero(scores >= CLEAR_SCORE), scores, _LINK)):
        return []
    return _attach(pool, _merge_close(pool, groups), np.flatnonzero(scores < CLEAR_SCORE), scores)
