"""Prompts, and the account of how they were read."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Prompt:
    """Something a person typed to an agent, once, with its secrets masked.

    Lists of prompts are kept in order of `(ts, session, turn, id)`.
    """

    id: str
    text: str
    ts: datetime
    approximate: bool = False  # The time is a file's or an import's, not the prompt's.
    source: str = "turns"  # The source asset that holds it.
    agent: str = ""  # Whose rule files apply: claude_code, codex, ...; empty if unknown.
    project: str = ""  # One name for all clones and worktrees of a repository.
    project_path: str = ""  # The checkout's root, if known.
    session: str = ""
    turn: int = 0  # Place in the session; 0 opens it.
    assistant: str = ""  # The end of the agent turn it answers. Without it, weaker evidence.
    file: str = ""
    line: int = 0
    person: str = ""  # Set for prompts merged from someone else's archive.


@dataclass(frozen=True, slots=True)
class Tally:
    """A count with its reason."""

    reason: str
    count: int


@dataclass(frozen=True, slots=True)
class SourceAccount:
    """What became of a source's records: `read = kept + duplicates + all skipped`."""

    source: str
    files: int
    read: int
    kept: int
    duplicates: int
    skipped: tuple[Tally, ...] = ()
