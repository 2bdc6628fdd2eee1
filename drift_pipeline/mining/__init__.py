"""From prompts to graded findings."""
