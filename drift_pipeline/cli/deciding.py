"""What `review`, `accept`, `reject` and `undo` share: the desk, and telling what was done."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import typer

from drift_pipeline.cli.paths import shorten
from drift_pipeline.home import Home
from drift_pipeline.inert import disarm, one_line
from drift_pipeline.records.decisions import Decision
from drift_pipeline.records.findings import Finding
from drift_pipeline.store.archive import open_archive
from drift_pipeline.store.shown import spell_id
from drift_pipeline.triage.desk import Desk
from drift_pipeline.triage.edits import Edit, make_diff
from drift_pipeline.triage.plans import Plan, name_place

if TYPE_CHECKING:
    from drift_pipeline.mining.meaning import Meaning
    from drift_pipeline.pipeline.latest import Latest

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
PAST = {
    "accept": "accepted",
    "reject": "rejected",
    "defer": "deferred",
    "merge": "merged",
    "written": "already written",
    "enforce": "enforced",
    "keep": "kept as written",
}


def say(text: str = "", colour: str | None = None, bold: bool = False) -> None:
    """Print a result. Colour is dropped when the output is not a terminal."""
    typer.secho(disarm(text), fg=colour, bold=bold or None)


def warn(notes: Iterable[str]) -> None:
    sys.stdout.flush()
    for note in dict.fromkeys(notes):
        print(f"warning: {disarm(note)}", file=sys.stderr)


def load_meaning(home: Home) -> "Meaning | None":
    """Return the model, or None with a warning if it cannot run here."""
    from drift_pipeline.mining.encoder import ModelError
    from drift_pipeline.mining.meaning import Meaning

    try:
        # A text that is never cached, so that the encoder itself is tried.
        Meaning().relate(["a rule"], ["a rule"])
    except ModelError as error:
        warn([f"{error} Only equal wording is recognised."])
        return None
    return Meaning(home.cache)


@contextmanager
def open_desk(home: Home) -> Iterator[tuple[Desk, "Latest"]]:
    """Open the latest run for decisions, grading it again if it relies on rules that are gone."""
    from drift_pipeline.cli.building import build_if_stale
    from drift_pipeline.pipeline.latest import load_latest
    from drift_pipeline.pipeline.period import Scope

    def open_run(latest: "Latest") -> Desk:
        run = (latest.settings, latest.findings, latest.prompts, latest.rulings)
        return Desk(home, archive, *run, meaning, lambda: datetime.now(UTC))

    latest = load_latest(home)
    meaning = load_meaning(home) if latest.settings.mining.method == "semantic" else None
    with open_archive(home) as archive:
        if (desk := open_run(latest)).is_outdated():
            build_if_stale(latest.view, Scope(latest.quarter, datetime.now(UTC)), attended=False)
            desk = open_run(latest := load_latest(home))
        yield desk, latest


def find_finding(desk: Desk, finding_id: str) -> Finding:
    finding = desk.find(finding_id)
    if finding.id != spell_id(finding_id):
        say(f"{spell_id(finding_id)} is now {finding.id}: {one_line(finding.text)}")
    return finding


def show_edits(edits: Sequence[Edit]) -> None:
    for edit in edits:
        for at, line in enumerate(make_diff(edit, shorten(edit.file.path))):
            say(line, None if at < 2 else _COLOURS.get(line[0]), bold=at < 2)


def show_plan(plan: Plan) -> None:
    show_edits(plan.edits)
    warn(plan.notes)


def carry_out(desk: Desk, finding: Finding, plan: Plan) -> None:
    """Write a plan, then say what happened and whether the next run will see it."""
    desk.carry_out(finding, plan)
    files = ", ".join(shorten(edit.file.path) for edit in plan.edits)
    if plan.edits:
        say(f"Wrote {files}. `drift undo {finding.id}` reverts it.")
    else:
        ruling = plan.ruling if plan.action == "written" else None
        place = name_place(ruling) if ruling else plan.files[0]
        say(f"{finding.id} is already written in {shorten(place)}. No file was changed.")
    if plan.action != "enforce":
        warn(desk.check_reach(finding, plan))


def show_undone(decision: Decision, edits: Sequence[Edit]) -> None:
    show_edits(edits)
    say(f"Undone: {decision.finding_id} is no longer {PAST[decision.action]}.")
    if decision.action in ("accept", "enforce") and not edits and not decision.pending:
        say(f"{shorten(decision.file)} was left as it is.")


def list_decisions(decisions: Sequence[Decision]) -> None:
    for decision in decisions:
        where = f"  ({shorten(decision.file)})" if decision.file else ""
        action = "interrupted" if decision.pending else PAST[decision.action]
        text = one_line(decision.text, 70)
        say(f"{decision.at:%Y-%m-%d}  {decision.finding_id}  {action:<15}  {text}{where}")
    if not decisions:
        say("No decisions yet. `drift review` goes through the open findings.")
