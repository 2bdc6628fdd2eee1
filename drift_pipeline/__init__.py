"""Find the rules people keep repeating to their coding agents, and grade them."""

__version__ = "0.1.0"
