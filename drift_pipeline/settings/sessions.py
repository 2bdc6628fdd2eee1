"""The `[sessions]` table."""

from typing import Literal

from pydantic import Field

from drift_pipeline.settings.section import Section


class SessionSettings(Section):
    """How session drift is found."""

    method: Literal["learned", "cosine"] = "learned"
    threshold: float = Field(default=0.35, ge=-1, le=1)
    run_length: int = Field(default=3, ge=1)
