"""The `[report]` table."""

from drift_pipeline.settings.section import Section


class ReportSettings(Section):
    """What a report shows."""

    share: bool = False
