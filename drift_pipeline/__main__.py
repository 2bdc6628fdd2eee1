"""`python -m drift_pipeline` is the `drift` command."""

from drift_pipeline.cli import main

main()
