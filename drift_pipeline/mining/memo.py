"""Results on disk by content hash, so that a run works only on what it has not seen."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from drift_pipeline.mining.vector_cache import VectorCache
from drift_pipeline.mining.version import MODEL_FOLDER

Case = TypeVar("Case")

_PART = 5000
_WEIGHTS = ("ngrams.json.gz", "sessions.json")


def join_texts(*texts: str) -> str:
    """Spell several texts as one, which no other texts share."""
    return f"{[*map(len, texts)]}{''.join(texts)}"


class Memo:
    """What functions of this package returned. With no folder, nothing is kept."""

    def __init__(self, cache_folder: Path | None = None, models: Path = MODEL_FOLDER) -> None:
        self._folder, self._models = cache_folder, models

    @cached_property
    def _disk(self) -> VectorCache | None:
        if self._folder is None:
            return None
        digest = hashlib.sha256()
        code = sorted(Path(__file__).parent.glob("*.py"))
        for path in (*code, *(self._models / name for name in _WEIGHTS)):
            digest.update(path.read_bytes() if path.exists() else b"")
        current = self._folder / f"results-{digest.hexdigest()[:16]}.sqlite"
        with suppress(OSError):
            for outdated in set(self._folder.glob("results-*.sqlite")) - {current}:
                outdated.unlink()
        return VectorCache(current)

    def recall(
        self,
        compute: Callable[[Case], Any],
        cases: Sequence[Case],
        describe: Callable[[Case], str],
    ) -> list[Any]:
        """Return each case's result as JSON's types, computing those that are not stored.

        `describe` must spell out all that the result depends on.
        """
        results = []
        for start in range(0, len(cases), _PART):
            part = cases[start : start + _PART]
            keys = [f"{compute.__qualname__} {describe(case)}" for case in part]
            stored = self._disk.load(keys) if self._disk else {}
            missing = {key: case for key, case in zip(keys, part, strict=True) if key not in stored}
            fresh = {key: json.dumps(compute(case)).encode() for key, case in missing.items()}
            if fresh and self._disk:
                self._disk.save(fresh)
            stored |= fresh
            # A fresh result is parsed too, so that it cannot differ from a stored one.
            results += json.loads(b"[%s]" % b",".join(stored[key] for key in keys))
        return results
