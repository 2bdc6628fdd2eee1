"""Longer plain commands that are typed often: no rules, but worth a slash command."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from drift_pipeline.inert import one_line
from drift_pipeline.mining.clauses import normalise, split_clauses, split_words
from drift_pipeline.mining.stance import list_stems
from drift_pipeline.records.mining import CONFIDENT, Candidate, Cluster, Routine
from drift_pipeline.records.prompts import Prompt

_FEWEST_WORDS = 6
_FEWEST_REPEATS = 3
_MOST_CHARACTERS = 2000


def find_routines(
    prompts: Sequence[Prompt], candidates: Sequence[Candidate], clusters: Sequence[Cluster]
) -> list[Routine]:
    """List what was typed in nearly the same words three times, in two sessions or more."""
    corrections = {candidate.prompt_id for candidate in candidates if candidate.correction}
    quoted = {
        (evidence.prompt_id, evidence.quote)
        for cluster in clusters
        if cluster.confidence >= CONFIDENT
        for evidence in cluster.evidence
    }
    groups: dict[frozenset[str], list[Prompt]] = defaultdict(list)
    for prompt in prompts:
        if prompt.id not in corrections and len(prompt.text) <= _MOST_CHARACTERS:
            text = normalise(prompt.text)
            if len(split_words(text)) >= _FEWEST_WORDS:
                groups[frozenset(list_stems(text))].append(prompt)

    routines = []
    for stems, group in groups.items():
        sessions = {prompt.session or prompt.id for prompt in group}
        if len(stems) < 3 or len(group) < _FEWEST_REPEATS or len(sessions) < 2:
            continue
        # A paste has no clause, and a prompt that only states a rule is a finding already.
        first = group[0]
        if all((first.id, clause.text) in quoted for clause in split_clauses(first.text)):
            continue
        text = Counter(prompt.text for prompt in group).most_common(1)[0][0]
        routines.append(Routine(one_line(text), tuple(prompt.id for prompt in group)))
    return sorted(routines, key=lambda routine: (-len(routine.prompts), routine.text))
