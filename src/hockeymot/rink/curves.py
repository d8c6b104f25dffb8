"""The curves that the rink network looks for, as points in space, and which a camera sees."""

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np

from hockeymot.rink.markings import (
    BOARDS_HEIGHT_M,
    FOOT_M,
    GOAL_HALF_WIDTH_M,
    GOAL_HEIGHT_M,
    Rink,
    arc,
)

INPUT_SIZE = (384, 224)  # of the network's pictures: width and height, whatever their shape


class Kind(IntEnum):
    """The network has a heat map for each. "Far" boards show the camera their white side."""

    FAR_BOARDS_FOOT = 0
    FAR_BOARDS_TOP = 1
    NEAR_BOARDS_TOP = 2
    BLUE_LINE = 3
    CENTRE_LINE = 4
    GOAL_LINE = 5
    END_CIRCLE = 6
    CENTRE_CIRCLE = 7
    CREASE = 8
    GOAL_FRAME = 9
    END_SPOT = 10
    NEUTRAL_SPOT = 11


@dataclass(frozen=True, eq=False)
class Curves:
    """(N, 3) points, their (N,) kinds, and (N, 3) steps along the curve, which are 0 for spots."""

    points_m: np.ndarray
    steps_m: np.ndarray
    kinds: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Curves":
        return Curves(self.points_m[rows], self.steps_m[rows], self.kinds[rows])


@lru_cache(64)
def rink_curves(rink: Rink, spacing_m: float) -> Curves:
    """Sorted by kind. The boards are there all the way round under each of their kinds."""
    ring = np.vstack([rink.boards(), rink.boards()[:1]])
    ends = np.array([(0, -1), (0, 1)])
    paths = [
        (Kind.FAR_BOARDS_FOOT, lifted(ring)),
        (Kind.FAR_BOARDS_TOP, lifted(ring, BOARDS_HEIGHT_M)),
        (Kind.NEAR_BOARDS_TOP, lifted(ring, BOARDS_HEIGHT_M)),
        (Kind.CENTRE_LINE, lifted(ends * rink.half_width_m)),
        (Kind.CENTRE_CIRCLE, lifted(arc(rink.circle_radius_m))),
    ]
    goal = np.array([rink.goal_line_x_m, 0])
    frame = np.array([(0, -1, 0), (0, -1, 1), (0, 1, 1), (0, 1, 0)])
    half = [
        (Kind.BLUE_LINE, lifted(ends * rink.half_width_m + (rink.blue_line_x_m, 0))),
        (Kind.GOAL_LINE, lifted(ends * rink.goal_line_end_y_m + goal)),
        # Only the front, which creases of every shape have in common.
        (Kind.CREASE, lifted(goal + arc(6 * FOOT_M, 138, 222))),
        (Kind.GOAL_FRAME, lifted(goal) + frame * (0, GOAL_HALF_WIDTH_M, GOAL_HEIGHT_M)),
    ]
    for y_m in (-rink.spot_y_m, rink.spot_y_m):
        spot = np.array([(rink.end_spot_x_m, y_m)])
        half += [
            (Kind.END_CIRCLE, lifted(spot + arc(rink.circle_radius_m))),
            (Kind.END_SPOT, lifted(spot)),
            (Kind.NEUTRAL_SPOT, lifted(np.array([(rink.neutral_spot_x_m, y_m)]))),
        ]
    paths += half + [(kind, path * (-1, 1, 1)) for kind, path in half]
    paths.sort(key=lambda named: named[0])
    points, steps = zip(*(_evenly(path, spacing_m) for _, path in paths), strict=True)
    kinds = np.repeat([kind for kind, _ in paths], [len(part) for part in points])
    return Curves(np.vstack(points), np.vstack(steps), kinds)


def in_sight(rink: Rink, curves: Curves, camera_m: np.ndarray) -> np.ndarray:
    """(N,) whether each point faces a camera at (3,) `camera_m`, clear of the near boards."""
    points, kinds = curves.points_m, curves.kinds
    towards = camera_m - points
    rise_m = (BOARDS_HEIGHT_M - points[:, 2:]).clip(0.02)
    on_the_way = points[:, :2] + towards[:, :2] * rise_m / towards[:, 2:].clip(0.1)
    return over_ice(rink, on_the_way) != (kinds == Kind.NEAR_BOARDS_TOP)


def over_ice(rink: Rink, xy_m: np.ndarray) -> np.ndarray:
    """(...,) whether (..., 2) points lie inside the boards."""
    return (np.abs(rink.nearest_inside(xy_m) - xy_m) < 1e-6).all(axis=-1)


def lifted(xy_m: np.ndarray, height_m: float = 0.0) -> np.ndarray:
    """(..., 2) points to (..., 3) at a height above the ice."""
    return np.concatenate([xy_m, np.full((*xy_m.shape[:-1], 1), height_m)], axis=-1)


def _evenly(path: np.ndarray, spacing_m: float) -> tuple[np.ndarray, np.ndarray]:
    if len(path) == 1:
        return path, np.zeros((1, 3))
    along_m = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    wanted_m = np.linspace(0, along_m[-1], int(along_m[-1] / spacing_m) + 2)
    knots = np.column_stack([np.interp(wanted_m, along_m, axis) for axis in path.T])
    return (knots[1:] + knots[:-1]) / 2, np.diff(knots, axis=0)
