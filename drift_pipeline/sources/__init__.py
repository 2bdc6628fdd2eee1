"""A module per history format, one reader interface, and ingest into the archive."""
