"""What triage proposes and what the user decides."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True, slots=True)
class Verdict:
    """The outcome of triage for one candidate."""

    id: str
    verdict: Literal["promote", "reject", "needs_human", "contradicts"]
    confidence: float
    reason: str
    conflicts_with: str | None = None


@dataclass(frozen=True, slots=True)
class Decision:
    """A choice of the user. It attaches to the evidence, so it outlives the finding's id."""

    finding_id: str
    action: Literal["accept", "reject", "defer", "merge", "written"]
    at: datetime
    text: str
    prompts: tuple[str, ...]
    quotes: tuple[str, ...]
