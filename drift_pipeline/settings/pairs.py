"""The `[pairs]` table."""

import dataclasses
import re
from typing import Literal

from pydantic import Field, field_validator

from drift_pipeline.records.pairs import Interaction
from drift_pipeline.settings.section import AbsolutePath, Section


class PairSettings(Section):
    """Pair analysis and graph export."""

    features: AbsolutePath | None = Field(
        default=None, description="A JSON list of a system's features, to analyse in pairs."
    )
    interactions: AbsolutePath | None = Field(
        default=None, description="A JSON list of the known interactions between those features."
    )
    all_pairs: bool = Field(
        default=False,
        description="Write a prompt for every pair of rulings, even without evidence.",
    )
    system: str = Field(
        default="", max_length=1500, description="What the system is, told at the top of a prompt."
    )
    dimensions: dict[str, str] = Field(
        default={},
        max_length=10,
        description="Further fields of an answer, each with what it should tell.",
    )
    judged: int = Field(
        default=10, ge=0, description="How many of the best-evidenced pairs a judge is asked about."
    )
    export: Literal["none", "neo4j", "falkordb"] = Field(
        default="none", description="The graph server that `graph_export` and `drift pairs` fill."
    )

    @field_validator("dimensions")
    @classmethod
    def _check_names(cls, dimensions: dict[str, str]) -> dict[str, str]:
        taken = {field.name for field in dataclasses.fields(Interaction)}
        for name in dimensions:
            if name in taken or not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
                raise ValueError(f"{name!r} must be a new field name, such as memory_effects")
        return dimensions
