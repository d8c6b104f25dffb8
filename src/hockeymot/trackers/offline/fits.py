"""Straight lines through a chain's boxes, with the camera's motion taken out."""

import numpy as np

from hockeymot.compiled import inner
from hockeymot.trackers.offline.passes import Window

# A fit's running sums: of weights, w t, w t^2, then w x and w t x for a box's four numbers.
SUMS = 11
_SPEED_PRIOR_S2 = 0.001  # pulls the slope through few or close boxes towards 0
_GROWTH_PRIOR_S2 = 0.05


@inner
def steady_box(window: Window, row: int) -> tuple[float, float, float, float]:
    """Centre and size, in pixels of a camera that stands still."""
    box, camera = window.facts[row].box, window.camera[window.frames[row]]
    return box[0] - camera[0], box[1] - camera[1], box[2], box[3]


@inner
def trust(fact: np.record) -> float:
    """A box in a crowd is shakier, and may be the neighbour's."""
    return (1.1 - max(0.7 * fact.covered, fact.overlap)) ** 2


@inner
def add(
    sums: np.ndarray, box: tuple[float, float, float, float], offset_s: float, weight: float
) -> None:
    sums[0] += weight
    sums[1] += weight * offset_s
    sums[2] += weight * offset_s**2
    for k in range(4):
        sums[3 + k] += weight * box[k]
        sums[7 + k] += weight * offset_s * box[k]


@inner
def move_on(sums: np.ndarray, step_s: float, memory_s: float) -> None:
    """Count time from `step_s` later, and let every weight fade."""
    sums[2] += step_s * (step_s * sums[0] - 2 * sums[1])
    sums[1] -= step_s * sums[0]
    for k in range(4):
        sums[7 + k] -= step_s * sums[3 + k]
    faded = max(np.exp(-abs(step_s) / memory_s), 1e-6)
    for k in range(SUMS):
        sums[k] *= faded


@inner
def solve(sums: np.ndarray, line: np.ndarray) -> None:
    """Write the box at time 0 into `line[:4]`, and its change a second into `line[4:]`."""
    mean_s = sums[1] / sums[0]
    variance = max(sums[2] / sums[0] - mean_s**2, 0.0)
    for k in range(4):
        mean = sums[3 + k] / sums[0]
        prior = (_SPEED_PRIOR_S2 if k < 2 else _GROWTH_PRIOR_S2) / min(max(sums[0], 1.0), 30.0)
        line[4 + k] = (sums[7 + k] / sums[0] - mean_s * mean) / (variance + prior)
        line[k] = mean - line[4 + k] * mean_s
        if k >= 2:
            line[k] = max(line[k], mean / 2)
