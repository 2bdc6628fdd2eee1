"""Keeping a prompt's text from acting on a terminal."""

import re

# Control characters, and the marks that reorder the text around them.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def disarm(text: str) -> str:
    """Replace escapes and other control characters, keeping tabs and line breaks."""
    return _ACTIVE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 300) -> str:
    """Disarm a text, fold it onto one line and cut it to at most `limit` characters."""
    line = disarm(" ".join(text.split()))
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
