"""The base of each table in drift.toml."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Section(BaseModel):
    """Frozen, and strict about unknown keys so that a misspelt one is not ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)
