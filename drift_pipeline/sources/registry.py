"""Every source. Adding a format is one module and one line here."""

from drift_pipeline.sources import (
    aider,
    claude_code,
    codex,
    copilot,
    corrections_inbox,
    cursor,
    gemini,
    kimetsu,
    kimi,
    kimi_code,
    knowledge_graph,
    opencode,
    specstory,
    turns,
)
from drift_pipeline.sources.reader import Source

# Detection asks in this order, so a format comes before any that would also accept its files:
# the inbox before Codex's history, Kimi Code's history before Kimi's, and last Claude Code and
# turns, which go by keys at any depth.
SOURCES: tuple[Source, ...] = (
    aider.SOURCE,
    corrections_inbox.SOURCE,
    codex.SOURCE,
    copilot.SOURCE,
    cursor.SOURCE,
    gemini.SOURCE,
    kimetsu.SOURCE,
    kimi_code.SOURCE,
    kimi.SOURCE,
    opencode.SOURCE,
    specstory.SOURCE,
    claude_code.SOURCE,
    knowledge_graph.SOURCE,
    turns.SOURCE,
)
