"""What the assets and the command line share, with no Dagster import."""
