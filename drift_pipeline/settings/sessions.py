"""The `[sessions]` table."""

from typing import Literal

from pydantic import Field

from drift_pipeline.settings.section import Section


class SessionSettings(Section):
    """How session drift is found."""

    method: Literal["learned", "cosine"] = Field(
        default="learned",
        description="What makes a turn off task: a trained model, or a cosine to the opening.",
    )
    threshold: float = Field(
        default=0.35,
        ge=-1,
        le=1,
        description="For `cosine` only: a turn less similar than this to the opening is off task.",
    )
    run_length: int = Field(
        default=3, ge=1, description="How many off-task turns in a row mean a session has drifted."
    )
