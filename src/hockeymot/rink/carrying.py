"""Carrying a few frames' homographies through a run of frames by the camera's motion.

Homographies and motions are in the view coordinates of `camera.py`.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hockeymot.rink.homography import project

# What one step of camera motion adds to the error: always, and for each metre that the view moves.
_DRIFT_M, _DRIFT_PER_M = 0.04, 0.1
_PROBES = np.array([(0, 0), (-0.35, 0), (0.35, 0), (0, 0.15)])


class Belief(NamedTuple):
    """A (3, 3) homography to the rink, and the standard error of the positions that it gives."""

    homography: np.ndarray
    doubt_m: float


def carry(
    motions: np.ndarray, fixes: Sequence[Belief | None], tolerance_m: float
) -> Iterator[Belief | None]:
    """Each frame's belief, from a Kalman smoother with one variance a frame.

    `motions` (N - 1, 3, 3) lead from each frame to the next. A frame gets None if its past, its
    future and its own fix disagree by more than `tolerance_m`, since one of them is wrong.
    """
    from_past = _sweep(np.linalg.inv(motions), fixes)
    from_future = _sweep(motions[::-1], fixes[::-1])[::-1]
    for past, fix, future in zip(from_past, fixes, from_future, strict=True):
        known = [belief for belief in (past, fix, future) if belief]
        agree = all(_apart_m(one, other) <= tolerance_m for one, other in combinations(known, 2))
        yield _blended(_blended(past, future), fix) if agree else None


def _sweep(steps_back: np.ndarray, fixes: Sequence[Belief | None]) -> list[Belief | None]:
    """What the frames before each one say about it."""
    beliefs: list[Belief | None] = [None]
    for step_back, fix in zip(steps_back, fixes, strict=False):
        if belief := _blended(beliefs[-1], fix):
            homography = belief.homography @ step_back
            moved_m = _apart_m(belief, Belief(homography, 0))
            doubt_m = np.linalg.norm([belief.doubt_m, _DRIFT_M, _DRIFT_PER_M * moved_m])
            belief = Belief(homography / homography[2, 2], float(doubt_m))
        beliefs.append(belief)
    return beliefs


def _blended(first: Belief | None, second: Belief | None) -> Belief | None:
    if first is None or second is None:
        return first or second
    one, other = (belief.homography / belief.homography[2, 2] for belief in (first, second))
    share = first.doubt_m**2 / (first.doubt_m**2 + second.doubt_m**2)
    return Belief(one + share * (other - one), share**0.5 * second.doubt_m)


def _apart_m(one: Belief, other: Belief) -> float:
    """The median, since in a wide view one probe may be near the horizon."""
    offsets_m = project(one.homography, _PROBES) - project(other.homography, _PROBES)
    return float(np.sort(np.hypot(*offsets_m.T))[1:3].mean())
