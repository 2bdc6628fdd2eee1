"""From clauses to clusters: one for each standing rule, the likeliest to be real first."""

from collections.abc import Sequence

import numpy as np

from drift_pipeline.mining.growing import Group, find_neighbourhoods, form_group
from drift_pipeline.mining.markers import group_by_signature
from drift_pipeline.mining.meaning import Meaning
from drift_pipeline.mining.pool import Pool, build_pool
from drift_pipeline.mining.ranking import choose_groups
from drift_pipeline.mining.wording import word_group
from drift_pipeline.records.mining import Candidate, Cluster, Evidence, make_cluster_id
from drift_pipeline.records.prompts import Prompt
from drift_pipeline.settings.mining import MiningSettings

_LEAST_CONFIDENCE = 0.1


def find_clusters(
    prompts: Sequence[Prompt],
    candidates: Sequence[Candidate],
    settings: MiningSettings,
    meaning: Meaning,
) -> list[Cluster]:
    """Group the candidates' clauses by the chosen method."""
    if settings.method == "markers":
        return group_by_signature(candidates)
    if not any(candidate.clauses for candidate in candidates):
        return []
    pool = build_pool(prompts, candidates, meaning)
    formed = (form_group(pool, around, meaning) for around in find_neighbourhoods(pool, meaning))
    groups = list({group.rows.tobytes(): group for group in formed if group}.values())
    if not groups:
        return []
    groups, features = choose_groups(pool, groups, meaning)
    confidences = meaning.models["finding"].predict(features).round(3)
    corrections = {candidate.prompt_id for candidate in candidates if candidate.correction}

    def describe(group: Group, confidence: float) -> Cluster:
        ids = [prompts[place].id for place in pool.prompts[group.rows]]
        evidence = tuple(
            Evidence(prompt, pool.clauses[row].text, round(float(chance), 3), prompt in corrections)
            for prompt, row, chance in zip(ids, group.rows, group.chances, strict=True)
        )
        text, _, kind, entry = word_group(pool, group, meaning)
        return Cluster(make_cluster_id(evidence[0]), text, kind, confidence, evidence, entry)

    clusters: dict[str, Cluster] = {}
    for place in np.argsort(-confidences, kind="stable"):
        if confidences[place] >= _LEAST_CONFIDENCE:
            cluster = describe(groups[place], float(confidences[place]))
            clusters.setdefault(cluster.id, cluster)
    return list(clusters.values())
