"""The `[mining]` table."""

from typing import Literal

from pydantic import Field

from drift_pipeline.settings.section import Section


class MiningSettings(Section):
    """How rules are found."""

    method: Literal["semantic", "markers"] = Field(
        default="semantic", description="`semantic` reads for meaning; `markers` needs no model."
    )
    markers: tuple[str, ...] = Field(
        default=(
            "never",
            "forbidden",
            "banned",
            "i commanded",
            "i want",
            "do not",
            "no mock",
            "no xdist",
            "hardcod",
        ),
        description="Marker phrases, matched in any case from the start of a word.",
    )
    min_overlap: int = Field(
        default=2,
        ge=1,
        description="Words that a marker group must share with a ruling to match it.",
    )
