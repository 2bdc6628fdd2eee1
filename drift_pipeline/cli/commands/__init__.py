"""A module per group of commands. Each has an `app` and imports its heavy parts when called."""
