"""Work that is kept on disk, and is done again if its file is missing or damaged.

Data lies in `$HOCKEYMOT_CACHE`, which may come from anyone: it holds only arrays, and no link in it
is followed. Programs, that is compiled kernels and exported networks, lie in a folder that only the
user can write to. Every entry is named by a `fingerprint`, and starts with a checksum.
"""

import logging
import os
import re
import shutil
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import platformdirs
import safetensors.numpy
from numpy.typing import ArrayLike

from hockeymot.errors import InputError
from hockeymot.files import IN_USE_S, cache_folder, fingerprint, whole_file

log = logging.getLogger(__name__)

DataKind = Literal["appearance", "encoders", "surveys"]
ProgramKind = Literal["compiled", "networks"]

MOST_BYTES = {
    "appearance": 10 * 2**30,
    "encoders": 2**28,
    "surveys": 10 * 2**30,
    "compiled": 2**28,
    "networks": 2**29,
}
_LARGEST_ENTRY_BYTES = 2**30
_BLOCK_BYTES = 4096  # what even an empty file counts as
_FORMAT = "hockeymot cache, version 1"
_CHECKSUM_BYTES = len(fingerprint())
_OUR_NAMES = re.compile(r"[0-9a-f]{32}(\.lock)?")


@contextmanager
def sole_use(kind: DataKind, key: str) -> Iterator[Path]:
    """The kind's folder, once no other run works on `key`. A killed run holds nobody up."""
    from filelock import FileLock, Timeout

    folder = cache_folder(kind)
    path = folder / f"{key}.lock"
    lock = FileLock(path)
    with _naming_the_cache():
        make_folder(folder)
        _make_room(folder)
        if os.path.lexists(path) and not stat.S_ISREG(path.lstat().st_mode):
            remove(path)
        try:
            lock.acquire(timeout=2)
        except Timeout:
            log.info("Waiting for another run, which is doing the same work in %s.", folder)
            lock.acquire()
    try:
        yield folder
    finally:
        lock.release()


def make_folder(folder: Path) -> None:
    with _naming_the_cache():
        if folder.is_symlink():
            raise InputError(f"{folder} is a link, and none in the cache is followed; delete it")
        folder.mkdir(parents=True, exist_ok=True)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Nothing if the entry is missing or damaged."""
    try:
        return safetensors.numpy.load(_read(path) or b"")
    except (safetensors.SafetensorError, KeyError, ValueError):
        return {}


def fits(arrays: Mapping[str, np.ndarray], forms: Mapping[str, str]) -> bool:
    """Whether each array has its form, such as "float N 4". A letter is one size throughout."""
    sizes: dict[str, int] = {}
    for name, form in forms.items():
        (kind, *axes), array = form.split(), arrays.get(name)
        if array is None or not array.dtype.name.startswith(kind) or array.ndim != len(axes):
            return False
        for axis, size in zip(axes, array.shape, strict=True):
            if size != (int(axis) if axis.isdigit() else sizes.setdefault(axis, size)):
                return False
    return True


def write_arrays(path: Path, arrays: Mapping[str, ArrayLike]) -> None:
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with _naming_the_cache():
        _write(path, safetensors.numpy.save(packed))


def read_program(kind: ProgramKind, key: str) -> bytes | None:
    root = _program_root()
    return _read(root / kind / key) if _is_private(root) else None


@cache
def announce_preparing() -> None:
    log.info("Preparing networks and compiling. This happens once, and may take a minute.")


def write_program(kind: ProgramKind, key: str, program: bytes) -> None:
    """The run has its program already, so it goes on if that cannot be kept."""
    if _is_private(root := _program_root()):
        try:
            _write(root / kind / key, program)
            _make_room(root / kind)
        except OSError as error:
            _say_not_kept(root, str(error.strerror))


def remove(path: Path) -> None:
    """Of a link, only the link."""
    with suppress(FileNotFoundError):  # another run was quicker
        if stat.S_ISDIR(path.lstat().st_mode):
            shutil.rmtree(path)
        else:
            path.unlink()


def _read(path: Path) -> bytes | None:
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_ENTRY_BYTES:
            return None
        with path.open("rb") as file:
            checksum, content = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # marks it as used
    return content if checksum == _checksum(path, content) else None


def _write(path: Path, content: bytes) -> None:
    if path.is_dir():
        remove(path)
    with whole_file(path) as scratch:
        scratch.write_bytes(_checksum(path, content) + content)


def _checksum(path: Path, content: bytes) -> bytes:
    return fingerprint(_FORMAT, path.parent.name, path.name, content).encode()


@cache
def _make_room(folder: Path) -> None:
    """Past the folder's limit, delete what has been unused for longest, unless it may be in use."""
    entries = []
    for path in folder.iterdir():
        if _OUR_NAMES.fullmatch(path.name):
            with suppress(OSError):
                status = path.lstat()
                parts = map(Path.lstat, path.iterdir()) if stat.S_ISDIR(status.st_mode) else ()
                size = _BLOCK_BYTES + status.st_size + sum(part.st_size for part in parts)
                entries.append((status.st_mtime, size, path))
    total_bytes = 0
    for _, size, path in sorted(entries, reverse=True):
        total_bytes += size
        if total_bytes > MOST_BYTES[folder.name]:
            with suppress(OSError):
                if path.lstat().st_mtime < time.time() - IN_USE_S:
                    remove(path)


@contextmanager
def _naming_the_cache() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write {error.filename or cache_folder('')} in the cache: {error.strerror}; "
            "set HOCKEYMOT_CACHE to a writable folder with room"
        ) from error


def _program_root() -> Path:
    # Beside the default data cache and not in it, so that copying that brings no code along.
    usual = platformdirs.user_cache_dir("hockeymot-programs")
    return Path(os.environ.get("HOCKEYMOT_PROGRAM_CACHE") or usual)


def _is_private(root: Path) -> bool:
    try:
        root.mkdir(0o700, parents=True, exist_ok=True)
        status = root.stat()
    except OSError as error:
        _say_not_kept(root, str(error.strerror))
        return False
    if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o077):
        _say_not_kept(root, "it must be yours alone, with mode 700")
        return False
    return True


@cache
def _say_not_kept(root: Path, cause: str) -> None:
    log.warning(
        "Compiled code cannot be kept in %s (%s), so every run starts slowly. "
        "Set HOCKEYMOT_PROGRAM_CACHE to a new folder.",
        *(root, cause),
    )
