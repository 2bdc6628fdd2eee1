"""Pairs of rulings that clash or repeat each other."""

from dataclasses import dataclass
from typing import Literal

from drift_pipeline.records.rulings import Ruling


@dataclass(frozen=True, slots=True)
class Conflict:
    """Two rulings that cannot both be followed, or that say the same."""

    a: Ruling
    b: Ruling
    relation: Literal["conflict", "duplicate"]
    reason: str
    corrections: int = 0  # Real corrections that touch either.
