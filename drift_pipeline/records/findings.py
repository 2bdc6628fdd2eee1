"""Graded findings."""

from dataclasses import dataclass
from typing import Literal

from drift_pipeline.records.mining import Evidence, Kind
from drift_pipeline.records.rulings import Ruling

Grade = Literal["KNOWN+ENFORCED", "KNOWN+JUDGMENT-ONLY", "UNTRACKED"]
Cause = Literal[
    "unwritten",
    "written-since",
    "out-of-scope",
    "ignored",
    "reminded",
    "enforcement-leaks",
    "contradicted",
]
Trend = Literal["new", "rising", "steady", "falling", "resolved", "returned"]


@dataclass(frozen=True, slots=True)
class Rate:
    """Repeats among the prompts of a period."""

    period: str
    repeats: int
    prompts: int


@dataclass(frozen=True, slots=True)
class Effect:
    """The repeat rate on each side of a ruling's date."""

    before: Rate
    after: Rate
    verdict: Literal["worked", "did-not-work", "too-early"]


@dataclass(frozen=True, slots=True)
class Finding:
    """A cluster, graded against the written rules."""

    id: str
    text: str
    kind: Kind
    confidence: float
    evidence: tuple[Evidence, ...]
    grade: Grade
    cause: Cause
    ruling: Ruling | None = None
    cause_uncertain: bool = False
    trend: Trend = "steady"
    rates: tuple[Rate, ...] = ()
    effect: Effect | None = None
    sessions: int = 0
    people: int = 1
    projects: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    judged: bool = False
    decision: str = ""
