"""Giving a group of clauses its one line and its kind."""

import re

import numpy as np

from drift_pipeline.inert import one_line
from drift_pipeline.mining.catalogue import Entry, load_catalogue
from drift_pipeline.mining.clauses import split_words
from drift_pipeline.mining.growing import Group
from drift_pipeline.mining.meaning import Meaning
from drift_pipeline.mining.pool import Pool
from drift_pipeline.records.mining import Kind

# The share of a group that must be one entry before its line replaces the user's own words.
_ENTRY_FITS = 0.55
_LEAD_IN = re.compile(
    r"^(?:(?:and|also|but|so|then|now|again|ok(?:ay)?|yes|yeah|nope|please|pls|just|btw|oh|y|pero"
    r"|por favor|i (?:told you|said)(?: to)?|i want you to|you (?:should|must|need to)|let'?s"
    r"|(?:can|could) you|remember(?: to)?)\b[\s,:!.-]+|(?:no|note|important|nice|great)[,:!.]\s+)+",
    re.IGNORECASE,
)
_DIRECTIVE = re.compile(
    r"\b(?:always|never|don'?t|do not|must|should|make sure|use|avoid|instead|before|after|every"
    r"|siempre|nunca|usa|antes de)\b|不要|必须|必須|请|請",
    re.IGNORECASE,
)
_ONE_OFF = re.compile(
    r"\b(?:this|that|these|those|it|here|now|why|did|again|you|i)\b|[?？/\d]", re.I
)


def tidy(sentence: str) -> str:
    """Make a typed sentence read as a line of a rule file."""
    line = one_line(sentence, 200)
    stripped = _LEAD_IN.sub("", line) or line
    if re.search(r"\b(?:can|could) you\b", line[: len(line) - len(stripped)], re.IGNORECASE):
        stripped = stripped.rstrip("?")
    line = re.sub(r"(?:[\s,]+(?:please|pls|plz|thanks))?[\s!.:]*$", "", stripped) or stripped
    if line.split()[0].isalpha():
        line = line[0].upper() + line[1:]
    return line if line[-1] in "?？。！…" else f"{line}."


def _clarity(line: str) -> float:
    words = len(split_words(line))
    return (
        0.15 * bool(_DIRECTIVE.search(line))
        - 0.07 * len(_ONE_OFF.findall(line))
        - 0.08 * max(0, 5 - words)
        - 0.015 * max(0, words - 16)
    )


def _find_entry(pool: Pool, group: Group, meaning: Meaning) -> tuple[Entry | None, float]:
    shares = np.average(pool.classes[group.rows], axis=0, weights=group.chances)
    return load_catalogue().get(meaning.classes[shares.argmax()]), float(shares.max())


def word_group(pool: Pool, group: Group, meaning: Meaning) -> tuple[str, str, Kind, str]:
    """Return the group's line, its clearest sentence, its kind and its catalogue entry, if any."""
    central = pool.vectors[group.rows] @ group.centre + 0.3 * pool.scores[group.rows]
    sentences = [pool.clauses[row].text for row in group.rows]
    best = max(
        np.argsort(-central, kind="stable")[:30],
        key=lambda place: central[place] + _clarity(tidy(sentences[place])),
    )
    entry, share = _find_entry(pool, group, meaning)
    if entry and share >= _ENTRY_FITS:
        return entry.text, sentences[best], entry.kind, entry.id
    classes = pool.classes[group.rows].sum(axis=0)[: len(load_catalogue())]
    obligations = classes @ [entry.kind == "obligation" for entry in load_catalogue().values()]
    kind: Kind = "obligation" if 2 * obligations >= classes.sum() else "craft"
    return tidy(sentences[best]), sentences[best], kind, ""
