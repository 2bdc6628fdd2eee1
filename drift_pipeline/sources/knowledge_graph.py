"""The knowledge graph: user turns in a Neo4j-compatible server, read over Bolt."""

from drift_pipeline.sources.reader import Source

SOURCE = Source(
    name="knowledge_graph",
    description="One row per user turn in the knowledge graph that KG_URI names.",
)
