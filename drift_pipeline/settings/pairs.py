"""The `[pairs]` table."""

from drift_pipeline.settings.section import AbsolutePath, Section


class PairSettings(Section):
    """Pair analysis and graph export."""

    features: AbsolutePath | None = None
    interactions: AbsolutePath | None = None
