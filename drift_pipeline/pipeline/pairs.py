"""The stages of pair analysis: conflicts, prompts, a judge's answers and the graph export."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from drift_pipeline.frames import from_frame
from drift_pipeline.interactions.answers import judge_pairs
from drift_pipeline.interactions.conflicts import find_conflicts
from drift_pipeline.interactions.corrections import History, rank_conflicts
from drift_pipeline.interactions.engine import Analysis, Totals, write_prompts
from drift_pipeline.interactions.evidence import analyse_rulings, find_edges
from drift_pipeline.interactions.export import Loaded, export_graph
from drift_pipeline.interactions.features import analyse_features, load_system
from drift_pipeline.interactions.graph_rows import Write, list_feature_writes, list_ruling_writes
from drift_pipeline.pipeline.build import Build, Outcome
from drift_pipeline.pipeline.partitions import read_partition
from drift_pipeline.pipeline.stages import run_stage
from drift_pipeline.pipeline.stamps import read_stamp
from drift_pipeline.pipeline.view import View
from drift_pipeline.quarters import Quarter
from drift_pipeline.records.findings import Finding
from drift_pipeline.records.pairs import Conflict, Edge, Interaction
from drift_pipeline.records.rulings import Ruling

Record = TypeVar("Record")

PROMPTS_FILE = "interaction_prompts.jsonl"


def read_rows(
    view: View, asset: str, quarter: Quarter | None, kind: type[Record]
) -> Sequence[Record]:
    return from_frame(read_partition(view, asset, quarter), kind)


def locate_prompts(view: View, quarter: Quarter | None) -> Path:
    """Return the prompts of a quarter's rulings or, for None, of the features."""
    if quarter is None:
        return view.assets / "feature_interaction_prompts" / PROMPTS_FILE
    return view.assets / "interaction_prompts" / quarter.key / PROMPTS_FILE


def list_conflicts(build: Build, rulings: Sequence[Ruling], history: History) -> Outcome[Conflict]:
    return run_stage(
        build,
        Conflict,
        lambda meaning, _: rank_conflicts(find_conflicts(rulings, meaning), history, meaning),
    )


def pair_rulings(build: Build, rulings: Sequence[Ruling], edges: Sequence[Edge]) -> Analysis:
    settings = build.view.settings
    return analyse_rulings(rulings, edges, settings.pairs, settings.sources.mask)


def list_evidence(
    build: Build, rulings: Sequence[Ruling], conflicts: Sequence[Conflict], history: History
) -> Outcome[Edge]:
    return run_stage(
        build, Edge, lambda meaning, _: find_edges(rulings, conflicts, history, meaning)
    )


def write_ruling_prompts(
    build: Build, rulings: Sequence[Ruling], conflicts: Sequence[Conflict], history: History
) -> tuple[Outcome[Edge], Totals]:
    outcome = list_evidence(build, rulings, conflicts, history)
    analysis = pair_rulings(build, rulings, outcome.rows)
    write_prompts(analysis, path := locate_prompts(build.view, build.scope.quarter))
    return replace(outcome, files=[path]), analysis.totals


def pair_features(build: Build) -> tuple[Analysis, Sequence[str]]:
    """Read the features, and return their pairs with the warnings about the files."""
    settings = build.view.settings
    system = load_system(settings.pairs)
    return analyse_features(system, settings.pairs, settings.sources.mask), system.warnings


def write_feature_prompts(build: Build) -> tuple[Outcome[Edge], Totals]:
    analysis, warnings = pair_features(build)
    write_prompts(analysis, path := locate_prompts(build.view, None))
    return Outcome(Edge, analysis.edges, warnings=warnings, files=[path]), analysis.totals


def answer_pairs(build: Build, analysis: Analysis) -> Outcome[Interaction]:
    return run_stage(
        build, Interaction, lambda _, judge: judge_pairs(judge, analysis) if judge else []
    )


def _list_stored_writes(build: Build) -> Iterator[Write]:
    view, quarter = build.view, build.scope.quarter
    if view.settings.pairs.features:
        answered = read_stamp(view, "feature_interactions", None)
        answers = read_rows(view, "feature_interactions", None, Interaction) if answered else []
        system = load_system(view.settings.pairs)
        yield from list_feature_writes(system, pair_features(build)[0], answers)
        if read_stamp(view, "rulings", quarter) is None:
            return
    rulings = read_rows(view, "rulings", quarter, Ruling)
    yield from list_ruling_writes(
        rulings,
        read_rows(view, "findings", quarter, Finding),
        read_rows(view, "conflicts", quarter, Conflict),
        pair_rulings(build, rulings, read_rows(view, "interaction_prompts", quarter, Edge)),
        read_rows(view, "interactions", quarter, Interaction),
    )


def export_view(build: Build) -> Loaded:
    """Export the open quarter as it was last built, and the features if any are named."""
    return export_graph(
        build.view.settings.pairs.export, _list_stored_writes(build), build.scope.now
    )
