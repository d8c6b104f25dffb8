"""Numba, set up the same way for every per-frame loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use and keep the result on disk.

    Sums may be reordered, which lets them be vectorised; NaN and infinity keep their meaning.
    """
    jit = numba.njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return cast(Function, jit(function))


@compiled
def overlap(a: Any, b: Any) -> tuple[float, float]:
    """Of two corner boxes: intersection over union, and the share of `a` that `b` covers."""
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0.0) * max(
        min(a[3], b[3]) - max(a[1], b[1]), 0.0
    )
    area = (a[2] - a[0]) * (a[3] - a[1])
    return shared / (area + (b[2] - b[0]) * (b[3] - b[1]) - shared + 1e-9), shared / (area + 1e-9)
