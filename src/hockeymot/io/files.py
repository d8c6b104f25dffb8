"""Writing outputs whole or not at all, and naming cached work by its content."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import platformdirs


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A scratch path to write to, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def cache_folder(kind: str) -> Path:
    """Where recomputable work is kept. Deleting it costs only time."""
    return Path(os.environ.get("HOCKEYMOT_CACHE") or platformdirs.user_cache_dir("hockeymot"), kind)


def fingerprint(*parts: bytes | str | np.ndarray | Path) -> str:
    """A hash of these values; a path stands for its file's content."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            part = part.read_bytes()
        elif isinstance(part, np.ndarray):
            part = f"{part.dtype}{part.shape}".encode() + part.tobytes()
        total.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()[:32]
