"""Vectors on disk by content hash, so that each distinct text is encoded once."""

import hashlib
import sqlite3
import zlib
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

_QUERY_KEYS = 500
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, crc INT)"


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=16).digest()


class VectorCache:
    """One model's vectors. It only saves time, so no failure of it is an error."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        return sqlite3.connect(self._path, timeout=30)

    def _drop_if_damaged(self, error: Exception) -> None:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            with suppress(OSError):
                self._path.unlink()

    def load(self, texts: Sequence[str]) -> dict[str, bytes]:
        """Return the intact vectors that are stored for these texts."""
        wanted = {_key(text): text for text in texts}
        keys, found = list(wanted), {}
        try:
            with closing(self._connect()) as cache:
                for start in range(0, len(keys), _QUERY_KEYS):
                    part = keys[start : start + _QUERY_KEYS]
                    marks = ",".join("?" * len(part))
                    query = f"SELECT key, vector, crc FROM vectors WHERE key IN ({marks})"
                    for key, vector, crc in cache.execute(query, part):
                        if isinstance(vector, bytes) and zlib.crc32(key + vector) == crc:
                            found[wanted[key]] = vector
        except (sqlite3.Error, OSError) as error:
            self._drop_if_damaged(error)
        return found

    def save(self, vectors: Mapping[str, bytes]) -> None:
        keyed = {_key(text): vector for text, vector in vectors.items()}
        rows = [(key, vector, zlib.crc32(key + vector)) for key, vector in keyed.items()]
        try:
            with closing(self._connect()) as cache, cache:
                cache.execute(_TABLE)
                cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        except (sqlite3.Error, OSError) as error:
            self._drop_if_damaged(error)
