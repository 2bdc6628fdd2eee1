"""kimetsu: the queries for which its hook served context, which are the user's prompts."""

from collections.abc import Iterator
from pathlib import Path

from drift_pipeline.sources.databases import bounded, list_columns, number_prompts, parse_row
from drift_pipeline.sources.fields import as_name, as_text
from drift_pipeline.sources.reader import Format, Place, Sighting, Skip, Source
from drift_pipeline.sources.reading import Reading, open_database
from drift_pipeline.sources.shapes import has_tables
from drift_pipeline.sources.times import parse_time
from drift_pipeline.sources.wrappers import unwrap_input

WITHHELD = "query or session not recorded"

_FILE = ".kimetsu/brain.db"
_SERVED = f"""
    SELECT rowid, ts, {bounded("payload_json")} FROM events
    WHERE kind = 'context.served' ORDER BY ts, rowid
"""


def _read(reading: Reading) -> Iterator[Sighting | Skip]:
    owner = reading.path.parent.parent
    cwd = str(owner) if reading.path.parent.name == ".kimetsu" and owner != Path.home() else ""
    with open_database(reading.path) as database:
        for row, ts, value in database.execute(_SERVED):
            if (payload := parse_row(reading, row, value)) is None:
                continue
            query, session = as_text(payload.get("query")), as_name(payload.get("session_id"))
            typed = unwrap_input(query, row) if query and session else Skip(WITHHELD, row)
            if isinstance(typed, Skip):
                yield typed
            else:
                yield Sighting(typed, row, parse_time(ts), session=session, cwd=cwd)


def _detect(path: Path, head: str) -> bool:
    if not has_tables(path, head, "events"):
        return False
    with open_database(path) as database:
        return list_columns(database, "events") >= {"kind", "ts", "payload_json"}


BRAIN = Format(
    name="kimetsu",
    detect=_detect,
    read=lambda reading: number_prompts(_read(reading)),
    places=lambda _settings: [Place(Path.home(), _FILE)],
    in_project=(_FILE,),
)

SOURCE = Source(
    name="kimetsu",
    description="One row per query that kimetsu served context for.",
    formats=(BRAIN,),
)
