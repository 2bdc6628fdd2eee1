"""What to do about a finding, and the few things to do first."""

from drift_pipeline.records.findings import Finding
from drift_pipeline.report.parts import Entry, Report, Step
from drift_pipeline.report.wording import ACTIONS, TOPICS, count

MOST_STEPS = 5
_DANGER_DAYS = 90  # An older incident is still listed, but is no longer the next thing to do.
_ANSWERED = ("defer", "keep")


def name_remedy(finding: Finding) -> str:
    """Name the step that follows from a finding's cause."""
    if finding.cause == "unwritten" and finding.kind == "craft":
        return "Add it to a skill"
    return ACTIONS[finding.cause]


def name_command(finding: Finding) -> str:
    if finding.cause in ("unwritten", "out-of-scope"):
        return f"drift accept {finding.id}"
    if finding.cause in ("ignored", "contradicted"):
        return f"drift review {finding.id}"
    return f"drift explain {finding.id}"


def _give_reason(entry: Entry) -> str:
    finding = entry.finding
    said = f"Said {count(entry.total, 'time')} in {count(finding.sessions, 'session')}"
    unsure = finding.cause_uncertain
    standing = {
        "unwritten": "and not written down",
        "out-of-scope": "and written only where it does not load",
        "ignored": "although it is written down" if unsure else "also after it was written down",
        "enforcement-leaks": "although it is enforced",
        "contradicted": "and a written rule says the opposite",
    }[finding.cause]
    trend = {"rising": " Rising.", "returned": " It has come back.", "new": " New."}
    return f"{said}, {standing}.{trend.get(finding.trend, '')}"


def _needs_action(entry: Entry) -> bool:
    finding = entry.finding
    return not (
        finding.settled
        or finding.cause in ("written-since", "reminded")
        or finding.decision in _ANSWERED
        or (entry.verdict is not None and entry.verdict.verdict == "reject")
    )


def _list_other_steps(report: Report) -> list[Step]:
    steps = []
    last_day = report.period.last_day
    if recent := [a for a in report.alarms if (last_day - a.quote.day).days <= _DANGER_DAYS]:
        latest = recent[0]
        more = f", and {len(recent) - 1} more like it" if len(recent) > 1 else ""
        reason = f"{TOPICS[latest.topic]} on {latest.quote.day}{more}. Once is enough to matter."
        steps.append(Step("Guard against it", latest.quote.text, reason, "", "dangers"))
    if report.conflicts:
        first = report.conflicts[0]
        subject = "" if report.shared else f"“{first.a.text}” against “{first.b.text}”"
        reason = f"{count(len(report.conflicts), 'pair')} of written rules cannot both be followed."
        steps.append(Step("Settle a conflict", subject, reason, "drift pairs", "conflicts"))
    return steps


def _list_steps_for_doubt(report: Report) -> list[Step]:
    steps = []
    if unsure := sum(map(_needs_action, report.possible)):
        reason = f"{count(unsure, 'possible finding')} to accept or reject."
        steps.append(Step("Look through the possible findings", "", reason, "drift review", ""))
    if report.method == "markers":
        reason = "Marker words group prompts by wording, and seldom by rule."
        steps.append(Step("Group by meaning", "", reason, "drift run --method semantic", ""))
    elif report.judge == "none" and report.possible:
        reason = "It finds more real rules, with fewer false ones."
        steps.append(Step("Let a judge read", "", reason, "drift run --judge claude", ""))
    return steps


def plan_steps(report: Report) -> tuple[Step, ...]:
    """Pick the things to do next: confident findings only, those that triage promoted first."""
    if not report.counts.prompts:
        return ()
    queue = sorted(filter(_needs_action, report.confident), key=lambda entry: not entry.promoted)
    others = _list_other_steps(report)
    steps = [
        Step(name_remedy(f), f.text, _give_reason(entry), name_command(f), f.id)
        for entry in queue[: MOST_STEPS - len(others)]
        for f in [entry.finding]
    ]
    return (*steps, *others, *_list_steps_for_doubt(report))[:MOST_STEPS]
