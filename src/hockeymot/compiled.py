"""Numba, set up the same way for every per-frame loop."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from hockeymot.io.files import cache_folder, fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them be vectorised; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def compiled(function: Function) -> Function:
    """For a function that Python calls: compile it on first use, and keep the result on disk."""
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(_cache())
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = usual


def inner(function: Function) -> Function:
    """For a function that only compiled code calls, which is far quicker to compile."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


@cache
def _cache() -> Path:
    """Numba notices a change to a function's own file, but not to those that it calls into."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    kernels = (source for source in sources if b"@inner" in source or b"@compiled" in source)
    return cache_folder("compiled") / fingerprint(*kernels)


@inner
def overlap(a: Any, b: Any) -> tuple[float, float]:
    """Of two corner boxes: intersection over union, and the share of `a` that `b` covers."""
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0.0) * max(
        min(a[3], b[3]) - max(a[1], b[1]), 0.0
    )
    area = (a[2] - a[0]) * (a[3] - a[1])
    return shared / (area + (b[2] - b[0]) * (b[3] - b[1]) - shared + 1e-9), shared / (area + 1e-9)
