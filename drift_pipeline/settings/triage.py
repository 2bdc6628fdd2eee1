"""The `[triage]` table."""

from pydantic import Field

from drift_pipeline.settings.section import Section


class TriageSettings(Section):
    """Verdicts and review."""

    curated_prefixes: tuple[str, ...] = Field(
        default=("From OpenClaw/",),
        description="Candidates whose text starts with one of these are promoted unless they are "
        "wrong or duplicates.",
    )
    min_confidence: float = Field(
        default=0.8,
        ge=0,
        le=1,
        description="The confidence that an automatic promotion or rejection needs.",
    )
    token_budget: int = Field(
        default=2500,
        ge=1,
        description="Review warns when the rules that an agent always loads pass this many tokens.",
    )
