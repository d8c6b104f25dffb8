"""A regulation NHL rink in metres: origin at centre ice, x to the camera's right, y away from it.

The rule book is in feet, so the figures here are too, times `FOOT_M`.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal

import numpy as np

FOOT_M = 0.3048
HALF_LENGTH_M = 100 * FOOT_M
HALF_WIDTH_M = 42.5 * FOOT_M
CORNER_RADIUS_M = 28 * FOOT_M
GOAL_LINE_X_M = 89 * FOOT_M
BLUE_LINE_X_M = 25.5 * FOOT_M  # the middle of the line
GOAL_HALF_WIDTH_M = 3 * FOOT_M
GOAL_HEIGHT_M = 4 * FOOT_M
GOAL_DEPTH_M = 40 / 12 * FOOT_M
BOARDS_HEIGHT_M = 3.5 * FOOT_M

_CORNER_CENTRE_M = np.array([HALF_LENGTH_M, HALF_WIDTH_M]) - CORNER_RADIUS_M
_THIN_FT = 2 / 12

Paint = Literal["red", "blue", "crease"]


@dataclass(frozen=True, eq=False)
class Marking:
    """One painted area: `polygon_m` is its (N, 2) outline."""

    paint: Paint
    polygon_m: np.ndarray


def boards(count: int = 240, outward_m: float = 0.0) -> np.ndarray:
    """(count, 2) evenly spaced points, anticlockwise, on the boards or `outward_m` behind them."""
    corners = [
        _CORNER_CENTRE_M * signs + _arc(CORNER_RADIUS_M + outward_m, 90 * turn, 90 * turn + 90)
        for turn, signs in enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    ]
    ring = np.vstack([*corners, corners[0][:1]])
    along_m = np.r_[0, np.linalg.norm(np.diff(ring, axis=0), axis=1).cumsum()]
    wanted_m = np.linspace(0, along_m[-1], count, endpoint=False)
    return np.column_stack([np.interp(wanted_m, along_m, axis) for axis in ring.T])


def nearest_inside(xy_m: np.ndarray, margin_m: float = 0.0) -> np.ndarray:
    """(..., 2) points moved as little as puts them `margin_m` inside the boards."""
    core = np.minimum(np.maximum(xy_m, -_CORNER_CENTRE_M), _CORNER_CENTRE_M)
    beyond = xy_m - core
    reach_m = CORNER_RADIUS_M - margin_m
    return core + beyond * (reach_m / np.hypot(beyond[..., :1], beyond[..., 1:]).clip(reach_m))


@cache
def markings() -> tuple[Marking, ...]:
    """Everything painted on the ice, in the order of painting."""
    # The goal line ends on the corner's curve.
    goal_line_end = 14.5 + np.sqrt(28**2 - 17**2)
    crease = np.vstack([[(89, 4)], np.array([89, 0]) + _arc(6, 138.2, 221.8), [(89, -4)]])
    half: list[tuple[Paint, np.ndarray]] = [
        ("crease", crease),
        ("red", _stroke(crease)),
        ("blue", _stroke([(25.5, -42.5), (25.5, 42.5)], 1)),
        ("red", _stroke([(89, -goal_line_end), (89, goal_line_end)])),
    ]
    for side in (-1, 1):
        spot = np.array([69, 22 * side])
        red = [
            spot + _arc(1),
            np.array([20, 22 * side]) + _arc(1),
            spot + _stroke(_arc(15)),
            _stroke([(89, 11 * side), (100, 14 * side)]),
        ]
        for signs in product((-1, 1), repeat=2):
            red.append(spot + _stroke([(2.87, 14.72), (2.87, 16.72)]) * signs)  # hash marks
            red.append(spot + _stroke([(2, 0.83), (6, 0.83)]) * signs)
            red.append(spot + _stroke([(2, 0.83), (2, 3.83)]) * signs)
        half += [("red", polygon) for polygon in red]
    middle: list[tuple[Paint, np.ndarray]] = [
        ("red", _stroke([(0, -42.5), (0, 42.5)], 1)),
        ("blue", _stroke(_arc(15))),
        ("blue", _arc(0.5)),
        ("red", np.array([0, -42.5]) + _stroke(_arc(10, 0, 180))),  # the referee's crease
    ]
    mirrored = [(paint, polygon * (-1, 1)) for paint, polygon in half]
    return tuple(Marking(paint, polygon * FOOT_M) for paint, polygon in half + mirrored + middle)


def _arc(radius: float, start_deg: float = 0.0, stop_deg: float = 360.0) -> np.ndarray:
    angles = np.radians(np.linspace(start_deg, stop_deg, int((stop_deg - start_deg) / 3) + 1))
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _stroke(path: np.ndarray | list[tuple[float, float]], width: float = _THIN_FT) -> np.ndarray:
    """The outline of a line of this width along a smooth path."""
    points = np.asarray(path, float)
    across = np.gradient(points, axis=0)[:, ::-1] * (1, -1)
    across *= width / 2 / np.linalg.norm(across, axis=1, keepdims=True)
    return np.vstack([points + across, (points - across)[::-1]])
