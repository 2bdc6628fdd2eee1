"""Every source. Adding a format is one module and one line here."""

from drift_pipeline.sources import claude_code, knowledge_graph, turns
from drift_pipeline.sources.reader import Source

# Detection asks in this order, so turns, which need only a "text", come last.
SOURCES: tuple[Source, ...] = (
    claude_code.SOURCE,
    knowledge_graph.SOURCE,
    turns.SOURCE,
)
