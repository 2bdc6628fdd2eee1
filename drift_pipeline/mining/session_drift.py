"""Where each session left the task that it opened with."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from drift_pipeline.mining.clauses import normalise, split_clauses
from drift_pipeline.mining.meaning import Meaning
from drift_pipeline.records.prompts import Prompt
from drift_pipeline.records.sessions import SessionDrift
from drift_pipeline.settings.sessions import SessionSettings

Session = Sequence[Prompt]


def group_sessions(prompts: Sequence[Prompt]) -> list[Session]:
    """List the sessions that have an id and two turns with text, latest first."""
    grouped = defaultdict(list)
    for prompt in prompts:
        if prompt.session and prompt.text.strip():
            grouped[prompt.session].append(prompt)
    sessions: list[Session] = [
        sorted(turns, key=lambda prompt: (prompt.turn, prompt.ts, prompt.id))
        for turns in grouped.values()
        if len(turns) > 1
    ]
    return sorted(sessions, key=lambda turns: (turns[0].ts, turns[0].session), reverse=True)


def find_first_run(off_task: Sequence[bool], run_length: int) -> int | None:
    """Return the first turn of the first run of off-task turns. The opening cannot drift."""
    run = 0
    for place in range(1, len(off_task)):
        run = run + 1 if off_task[place] else 0
        if run == run_length:
            return place - run_length + 1
    return None


def _measure_cosines(session: Session, meaning: Meaning) -> list[float]:
    # The sum of a turn's clauses, because those are encoded already.
    clauses = [[normalise(s.text) for s in split_clauses(p.text, p.assistant)] for p in session]
    sums = np.array([meaning.encode(texts).sum(axis=0, dtype=float) for texts in clauses])
    vectors = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)
    opening = next((place for place, texts in enumerate(clauses) if texts), len(session) - 1)
    return [1.0] * (opening + 1) + [float(c) for c in vectors[opening + 1 :] @ vectors[opening]]


def _record(session: Session, similarities: Sequence[float], turn: int | None) -> SessionDrift:
    rounded = tuple(round(value, 3) for value in similarities)
    return SessionDrift(
        id=session[0].session,
        project=session[0].project,
        started=session[0].ts,
        prompts=tuple(prompt.id for prompt in session),
        similarities=rounded,
        minimum=min(rounded),
        drifted_at=None if turn is None else session[turn].id,
    )


def trace_sessions(
    prompts: Sequence[Prompt], settings: SessionSettings, meaning: Meaning
) -> list[SessionDrift]:
    """Compare each turn with its session's opening task. The latest session comes first."""
    traced = []
    for session in group_sessions(prompts):
        cosines = _measure_cosines(session, meaning)
        off_task = [cosine < settings.threshold for cosine in cosines]
        traced.append(_record(session, cosines, find_first_run(off_task, settings.run_length)))
    return traced
