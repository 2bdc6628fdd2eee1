from drift_pipeline_tests.scenario import cli, inputs  # noqa: F401
