"""Reading text as people save it, and replacing files atomically. Standard library only."""

import codecs
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from drift_pipeline.errors import DriftError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def sniff_encoding(head: bytes) -> str:
    """Name the Unicode encoding that a file's first bytes show; UTF-8 if they show none."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    # Mostly-ASCII UTF-16 without a mark has a zero in every other byte.
    even, odd = head[:200:2], head[1:200:2]
    if odd.count(0) > 0.6 * len(odd) and 0 not in even:
        return "utf-16-le"
    if even.count(0) > 0.6 * len(even) and odd and 0 not in odd:
        return "utf-16-be"
    return "utf-8"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("drift-windows-1252", _as_windows_1252)


def decode_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, taking bytes that are not UTF-8 as Windows-1252."""
    encoding = sniff_encoding(data[:200])
    return data.decode(encoding, "drift-windows-1252" if "utf-8" in encoding else "replace")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds.

    A symbolic link is followed, and an existing file keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DriftError(
            f"Cannot write {path}: {error.strerror or error}. Nothing there was changed; "
            "check the folder's free space and permissions."
        ) from error


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace a file's content, so that a reader sees all of the old or all of the new."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    if path.exists() and not path.is_file() and not path.is_dir():
        path.write_bytes(data)  # A pipe or device, such as /dev/stdout, cannot be replaced.
        return
    with replacing(path) as draft:
        draft.write_bytes(data)
