"""Verdicts on findings, the decisions of the user, and writing approved rules."""
