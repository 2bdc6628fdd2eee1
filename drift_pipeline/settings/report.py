"""The `[report]` table."""

from pydantic import Field

from drift_pipeline.settings.section import Section


class ReportSettings(Section):
    """What a report shows."""

    share: bool = Field(
        default=False,
        description="Leave your own words, paths and project names out of the report.",
    )
