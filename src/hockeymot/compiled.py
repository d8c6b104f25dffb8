"""Numba, set up the same way for every per-frame loop."""

import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.extending import register_jitable

from hockeymot.files import fingerprint
from hockeymot.io.cache import announce_preparing, read_program, write_program

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them be vectorised; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def compiled(function: Function) -> Function:
    """For a function that Python calls: compile it on first use, and keep the result on disk."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _KernelCache(function, _sources())
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """For a function that only compiled code calls, which is far quicker to compile."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


class _KernelCache(NullCache):
    """One checked file for each signature.

    Numba's own cache numbers signatures in an index, so two processes can take the same number and
    later run each other's code. It also trusts damaged files, and fails on a full disk.
    """

    def __init__(self, function: Callable[..., Any], sources: str) -> None:
        self._identity = f"{function.__module__}.{function.__qualname__} {sources}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        stored = read_program("compiled", self._key(sig, target_context))
        if stored is None:
            announce_preparing()
            return None
        return CompileResult._rebuild(target_context, *pickle.loads(stored))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # addresses, which hold in this process only
            key = self._key(sig, cres.target_context)
            write_program("compiled", key, serialize.dumps(cres._reduce()))

    def _key(self, signature: Any, context: Any) -> str:
        processor = context.codegen().magic_tuple()
        return fingerprint(self._identity, str([*map(str, signature), processor]))


@cache
def _sources() -> str:
    """All kernels count, since each is compiled together with those that it calls."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    kernels = (source for source in sources if b"@inner" in source or b"@compiled" in source)
    return fingerprint(sys.version, numba.__version__, *kernels)


@inner
def overlap(a: Any, b: Any) -> tuple[float, float]:
    """Of two corner boxes: intersection over union, and the share of `a` that `b` covers."""
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0.0) * max(
        min(a[3], b[3]) - max(a[1], b[1]), 0.0
    )
    area = (a[2] - a[0]) * (a[3] - a[1])
    return shared / (area + (b[2] - b[0]) * (b[3] - b[1]) - shared + 1e-9), shared / (area + 1e-9)
