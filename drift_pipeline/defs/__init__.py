"""Everything that imports Dagster: assets, checks, schedules, resources, the IO manager."""
