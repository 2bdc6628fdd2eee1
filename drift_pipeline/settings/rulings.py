"""The `[rulings]` table."""

from pydantic import Field

from drift_pipeline.settings.section import AbsolutePath, Section


class RulingSettings(Section):
    """Where written rules are looked for."""

    rules: tuple[AbsolutePath, ...] = Field(
        default=(),
        description="Rule files or folders that apply to every project. System-wide files, such "
        "as /etc/claude-code, are read only when named here.",
    )
    rulings_dir: AbsolutePath | None = Field(
        default=None,
        description="The folder of the rulings index, index.md. When unset, "
        "~/workspace/knowledge-wiki/rulings is used if it exists.",
    )
    parent_folders: tuple[AbsolutePath, ...] = Field(
        default=(),
        description="Folders outside your home folder in which rule files above a project are "
        "read too, such as /srv/code for /srv/code/CLAUDE.md.",
    )
