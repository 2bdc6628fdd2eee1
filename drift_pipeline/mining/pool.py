"""The clauses that may carry a rule, laid out as arrays for clustering."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from drift_pipeline.mining.clauses import normalise
from drift_pipeline.mining.meaning import Meaning
from drift_pipeline.mining.stance import list_stems
from drift_pipeline.mining.weights import Floats
from drift_pipeline.records.mining import Candidate, Clause
from drift_pipeline.records.prompts import Prompt

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Pool:
    """A row per clause, in the order they were typed. Equal things have equal numbers."""

    clauses: list[Clause]
    prompts: Rows  # Places in the history.
    sessions: Rows
    days: Rows
    texts: Rows
    scores: Floats
    corrections: Floats
    vectors: Floats
    classes: Floats
    words: Any  # Sparse unit rows of stems, rare ones weighing more.
    history_size: int


def _number(keys: Iterable[Hashable]) -> Rows:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def weigh_words(texts: Sequence[str]) -> Any:
    """Return TF-IDF rows of unit length for normalised texts."""
    stems = [sorted(set(list_stems(text))) for text in texts]
    spread = Counter(stem for row in stems for stem in row)
    rarity = {stem: math.log((len(texts) + 50) / count) for stem, count in spread.items()}
    weights = [[rarity[stem] for stem in row] for row in stems]
    values = [value / length for row in weights for length in [math.hypot(*row)] for value in row]
    columns = _number(stem for row in stems for stem in row)
    starts = np.cumsum([0, *map(len, stems)])
    return sparse.csr_array((values, columns, starts), shape=(len(texts), len(spread) + 1))


def build_pool(
    prompts: Sequence[Prompt], candidates: Sequence[Candidate], meaning: Meaning
) -> Pool:
    by_prompt = {candidate.prompt_id: candidate for candidate in candidates}
    rows = [
        (place, prompt, by_prompt[prompt.id], clause)
        for place, prompt in enumerate(prompts)
        if prompt.id in by_prompt
        for clause in by_prompt[prompt.id].clauses
    ]
    texts = [normalise(clause.text) for *_, clause in rows]
    vectors = meaning.place(meaning.encode(texts))
    return Pool(
        clauses=[clause for *_, clause in rows],
        prompts=np.array([place for place, *_ in rows], np.intp),
        # Without a session id, a prompt's day is the best guess at one sitting.
        sessions=_number(
            p.session or (p.id if p.approximate else p.ts.date()) for _, p, *_ in rows
        ),
        days=np.array([prompt.ts.toordinal() for _, prompt, *_ in rows], np.intp),
        texts=_number(texts),
        scores=np.array([clause.score for *_, clause in rows]),
        corrections=np.array([candidate.correction_score for _, _, candidate, _ in rows]),
        vectors=vectors,
        classes=meaning.classify(vectors),
        words=weigh_words(texts),
        history_size=len(prompts),
    )
