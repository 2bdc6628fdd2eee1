"""Paths as a terminal shows them."""

from pathlib import Path

from drift_pipeline.inert import one_line


def shorten(path: Path | str) -> str:
    """Write a path for a terminal, with `~` for the home folder."""
    folder = Path.home()
    is_inside = Path(path).is_relative_to(folder) and folder != folder.parent
    return one_line(str("~" / Path(path).relative_to(folder) if is_inside else path), 1000)
