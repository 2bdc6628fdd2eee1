"""All that imports Dagster: assets by stage, checks, schedules, the resource and the IO manager."""
