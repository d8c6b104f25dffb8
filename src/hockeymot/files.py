"""Writing outputs whole or not at all, and naming cached work by its content."""

import hashlib
import os
import platform
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

IN_USE_S = 24 * 3600  # a file that was touched this recently may belong to a run still going
_SCRATCH = re.compile(r"\.(?P<machine>[0-9a-f]{8})-(?P<pid>\d{1,9})-[0-9a-f]{32}\.partial")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A scratch path to write to, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path.parent.absolute())
    scratch = path.with_name(f".{_machine()}-{os.getpid()}-{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could leave the name without its content
        scratch.replace(path)
    except OSError as error:
        if error.errno and (error.filename is None or scratch.name in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


@cache
def _remove_abandoned(folder: Path) -> None:
    """Delete the scratch files of runs that were killed."""
    for path in folder.glob(".*.partial"):
        if made_by := _SCRATCH.fullmatch(path.name):
            with suppress(OSError):  # it has just been finished, or is another user's
                dead = made_by["machine"] == _machine() and _has_ended(int(made_by["pid"]))
                if dead or path.lstat().st_mtime < time.time() - IN_USE_S:
                    path.unlink()


@cache
def _machine() -> str:
    """Names the space in which our process id counts: the host, and the container on it."""
    return fingerprint(platform.node(), Path("/proc/self/ns/pid").resolve().name)[:8]


def _has_ended(pid: int) -> bool:
    try:
        if os.name == "posix":
            os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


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
        if isinstance(part, np.ndarray):  # without a copy, since a game's boxes are large
            one = hashlib.sha256(f"{part.dtype}{part.shape}".encode())
            one.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            one = hashlib.sha256(part.encode() if isinstance(part, str) else part)
        total.update(one.digest())
    return total.hexdigest()[:32]
