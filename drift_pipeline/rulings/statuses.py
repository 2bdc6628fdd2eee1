"""What the words in a status column mean."""

import re

from drift_pipeline.records.rulings import Status

_ENDED = re.compile(
    r"(?<!not )\b(?:retired|super[sc]eded|deprecated|obsolete|withdrawn|revoked|rescinded|"
    r"repealed|replaced|archived|inactive|rejected|removed|draft|proposed)\b"
)
_NOT_YET = re.compile(
    r"(?:\b(?:not|non|no|never|be|partly|partially)\b|n't)[\w -]{0,16}enforced|"
    r"\bun-?enforced|enforced\W+(?:no|false|planned|pending|todo)\b|enforced\?"
)


def read_status(words: str) -> tuple[Status, bool]:
    """Return the status, and whether the ruling is still active."""
    text = " ".join(re.sub(r"[*_`]", " ", words.lower()).split())
    # In "enforced (replaced the old hook)" the remark does not retire the ruling.
    remarkless = re.sub(r"\((?!retired|super[sc]eded)[^()]*\)", "", text)
    active = not _ENDED.search(remarkless)
    first = re.search(r"judge?ment|\benforced\b", text)
    if _NOT_YET.search(text) or (first and first.group() != "enforced"):
        return "judgment", active
    return ("enforced" if first else "unknown"), active
