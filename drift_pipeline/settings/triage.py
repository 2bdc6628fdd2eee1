"""The `[triage]` table."""

from drift_pipeline.settings.section import Section


class TriageSettings(Section):
    """Verdicts and review."""

    curated_prefixes: tuple[str, ...] = ("From OpenClaw/",)
