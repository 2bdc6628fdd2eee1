"""The `[sources]` table."""

from pydantic import Field

from drift_pipeline.settings.section import AbsolutePath, Section


class SourceSettings(Section):
    """Which history is read and stored."""

    history: tuple[AbsolutePath, ...] = ()
    discover: bool = True
    claude_history: AbsolutePath | None = None
    kimi_dir: AbsolutePath | None = None
    kg: bool = True
    kg_limit: int = Field(default=5000, ge=1)
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    mask: tuple[str, ...] = ()
    project: str | None = None
