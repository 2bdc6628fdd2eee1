load_from:
  - python_module: drift_pipeline.definitions
