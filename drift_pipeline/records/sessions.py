"""How far sessions stayed on their opening task."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class SessionDrift:
    """A session of two turns or more."""

    id: str
    project: str
    started: datetime
    prompts: tuple[str, ...]
    similarities: tuple[float, ...]  # Of each turn to the opening task.
    minimum: float
    drifted_at: str | None  # The prompt at which it left that task.
