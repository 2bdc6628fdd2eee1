"""The `[rulings]` table."""

from drift_pipeline.settings.section import AbsolutePath, Section


class RulingSettings(Section):
    """Where written rules are looked for."""

    rules: tuple[AbsolutePath, ...] = ()
    rulings_dir: AbsolutePath | None = None
