"""Training, quality and speed measurements. Not part of the installed package."""
