"""Progress of long work, shown on standard error when that is a terminal."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Sequence[Item], description: str) -> Iterable[Item]:
    """Iterate over `items` under a progress bar that disappears when done."""
    return _with_bar(items, description) if len(items) > 1 and sys.stderr.isatty() else items


def _with_bar(items: Sequence[Item], description: str) -> Iterator[Item]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=False) as progress:
        yield from progress.track(items, description=description)
