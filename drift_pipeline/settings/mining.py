"""The `[mining]` table."""

from typing import Literal

from pydantic import Field

from drift_pipeline.settings.section import Section


class MiningSettings(Section):
    """How rules are found."""

    method: Literal["semantic", "markers"] = "semantic"
    markers: tuple[str, ...] = (
        "never",
        "forbidden",
        "banned",
        "i commanded",
        "i want",
        "do not",
        "no mock",
        "no xdist",
        "hardcod",
    )
    min_overlap: int = Field(default=2, ge=1)
