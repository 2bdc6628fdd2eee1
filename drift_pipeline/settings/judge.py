"""The `[judge]` table."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from drift_pipeline.settings.section import Section


def check_server_url(url: str) -> str:
    """Refuse an address that cannot be called, or that would show a credential in the UI."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give an address such as http://localhost:11434/v1")
    if parts.username or parts.password or parts.query:
        raise ValueError("leave credentials out of the address, and set DRIFT_JUDGE_API_KEY")
    return url


class JudgeSettings(Section):
    """The optional language model."""

    backend: Literal["none", "claude", "openai", "files"] = Field(
        default="none",
        description="Who answers: nobody, the `claude` command, an OpenAI-compatible server, "
        "or your own agent through `drift judge export` and `import`.",
    )
    model: str | None = Field(
        default=None, description="The model to ask. For `claude` the default is `sonnet`."
    )
    url: str | None = Field(
        default=None,
        description="The OpenAI-compatible server, such as `http://localhost:11434/v1`. "
        "Without it, `OPENAI_BASE_URL` is used.",
    )
    budget: int = Field(
        default=200,
        ge=0,
        description="The most calls in one run, retries included; with `files`, the most "
        "questions in one round. 0 uses stored answers only.",
    )
    daily_budget: int = Field(
        default=0,
        ge=0,
        description="The most calls that schedules and backfills may make in one UTC day. "
        "At 0 they use stored answers only.",
    )
    batch_size: int = Field(
        default=20,
        ge=1,
        le=100,
        description="Prompts read in one call. Lower it for a model with a small context.",
    )
    parallel: int | None = Field(
        default=None,
        ge=1,
        le=32,
        description="Calls at a time. The default is 4 for `claude` and 1 for a server.",
    )
    timeout_s: float = Field(default=60, gt=0, description="Seconds to wait for one answer.")

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        return url and check_server_url(url)
