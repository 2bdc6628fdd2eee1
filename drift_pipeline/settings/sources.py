"""The `[sources]` table."""

import re

from pydantic import Field, field_validator

from drift_pipeline.privacy import Privacy
from drift_pipeline.settings.section import AbsolutePath, Section


class SourceSettings(Section):
    """Which history is read and stored."""

    history: tuple[AbsolutePath, ...] = Field(
        default=(), description="Further history files or folders; their format is detected."
    )
    discover: bool = Field(
        default=True,
        description="Look in each agent's default place. If false, use only the named paths.",
    )
    claude_history: AbsolutePath | None = Field(
        default=None, description="Claude Code's history.jsonl, in place of the default one."
    )
    kimi_dir: AbsolutePath | None = Field(
        default=None, description="Kimi's folder, in place of the default one."
    )
    kg: bool = Field(default=True, description="Use the knowledge graph, if KG_URI is set.")
    kg_limit: int = Field(
        default=5000, ge=1, description="The most turns read from the graph in a run, newest first."
    )
    include: tuple[str, ...] = Field(
        default=(), description="If given, only these projects are stored: paths, globs or names."
    )
    exclude: tuple[str, ...] = Field(
        default=(), description="Projects that are never stored or shown: paths, globs or names."
    )
    mask: tuple[str, ...] = Field(
        default=(), description="Regular expressions to mask, beside the built-in secrets."
    )
    project: str | None = Field(
        default=None, description="Report on this project alone, by name or path."
    )

    @field_validator("mask")
    @classmethod
    def _check_patterns(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for number, pattern in enumerate(patterns, start=1):
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"pattern {number} is no regular expression: {error}") from None
        return patterns

    @property
    def named_paths(self) -> tuple[AbsolutePath, ...]:
        return tuple(path for path in (*self.history, self.claude_history, self.kimi_dir) if path)

    @property
    def privacy(self) -> Privacy:
        return Privacy(self.include, self.exclude, self.mask)
