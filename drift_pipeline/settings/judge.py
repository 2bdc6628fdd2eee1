"""The `[judge]` table."""

from typing import Literal

from drift_pipeline.settings.section import Section


class JudgeSettings(Section):
    """The optional language model."""

    backend: Literal["none", "claude", "openai", "files"] = "none"
    model: str | None = None
