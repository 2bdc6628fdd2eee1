"""Loading the rulings that a run is graded against."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from drift_pipeline.files import decode_text
from drift_pipeline.records.rulings import Ruling
from drift_pipeline.rulings.splitter import split_instructions


@dataclass(frozen=True, slots=True)
class LoadedRulings:
    """The rulings, and an account of reading them."""

    rulings: tuple[Ruling, ...] = ()
    warnings: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()  # "file:line: why" for each row that could not be read.
    files: tuple[str, ...] = ()


def read_rulings(paths: Iterable[Path]) -> LoadedRulings:
    """Read files or folders of rules that apply everywhere, storing nothing."""
    files = [f for p in map(Path, paths) for f in (sorted(p.rglob("*.md*")) if p.is_dir() else [p])]
    rulings = {}
    for file in files:
        for rule in split_instructions(decode_text(file.read_bytes()).replace("\r\n", "\n")):
            key = "r-" + hashlib.sha256(f"{file.name}\n{rule.text}".encode()).hexdigest()[:8]
            rulings[key] = Ruling(
                key, rule.text, file=str(file), line=rule.line, heading=rule.heading
            )
    return LoadedRulings(tuple(rulings.values()), files=tuple(map(str, files)))


def written_by(rulings: Sequence[Ruling], until: datetime) -> list[Ruling]:
    """Keep what was written before `until`. An undated ruling applies to every period."""
    last_day = (until - timedelta(microseconds=1)).date()
    return [ruling for ruling in rulings if ruling.date is None or ruling.date <= last_day]
