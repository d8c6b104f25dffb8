"""Regulation rinks in metres: origin at centre ice, x to the camera's right, y away from it."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal

import numpy as np

FOOT_M = 0.3048
# What the rule books agree on, to a centimetre or so.
GOAL_HALF_WIDTH_M = 3 * FOOT_M
GOAL_HEIGHT_M = 4 * FOOT_M
GOAL_DEPTH_M = 40 / 12 * FOOT_M
BOARDS_HEIGHT_M = 3.5 * FOOT_M
_THIN_M = 2 / 12 * FOOT_M

Paint = Literal["red", "blue", "crease"]
RinkName = Literal["nhl", "iihf"]


@dataclass(frozen=True, eq=False)
class Marking:
    """One painted area: `polygon_m` is its (N, 2) outline."""

    paint: Paint
    polygon_m: np.ndarray


@dataclass(frozen=True)
class Rink:
    """A rink's measures. Those of lines are to their middles, and `spot` is a face-off spot."""

    name: str
    half_length_m: float
    half_width_m: float
    corner_radius_m: float
    goal_line_x_m: float
    blue_line_x_m: float
    end_spot_x_m: float
    neutral_spot_x_m: float
    spot_y_m: float
    circle_radius_m: float

    def boards(self, count: int = 240, outward_m: float = 0.0) -> np.ndarray:
        """(count, 2) even points, anticlockwise, on the boards or `outward_m` behind them."""
        radius_m = self.corner_radius_m + outward_m
        corners = [
            self._corner_centre_m * signs + arc(radius_m, 90 * turn, 90 * turn + 90)
            for turn, signs in enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)])
        ]
        ring = np.vstack([*corners, corners[0][:1]])
        along_m = np.r_[0, np.linalg.norm(np.diff(ring, axis=0), axis=1).cumsum()]
        wanted_m = np.linspace(0, along_m[-1], count, endpoint=False)
        return np.column_stack([np.interp(wanted_m, along_m, axis) for axis in ring.T])

    def nearest_inside(self, xy_m: np.ndarray, margin_m: float = 0.0) -> np.ndarray:
        """(..., 2) points moved as little as puts them `margin_m` inside the boards."""
        core = np.minimum(np.maximum(xy_m, -self._corner_centre_m), self._corner_centre_m)
        beyond = xy_m - core
        reach_m = self.corner_radius_m - margin_m
        return core + beyond * (reach_m / np.hypot(beyond[..., :1], beyond[..., 1:]).clip(reach_m))

    def markings(self) -> tuple[Marking, ...]:
        """Everything painted on the ice, in the order of painting."""
        return _markings(self)

    @property
    def goal_line_end_y_m(self) -> float:
        """Where the goal line meets the corner's curve."""
        x_m, y_m = self._corner_centre_m
        return float(y_m + np.sqrt(self.corner_radius_m**2 - (self.goal_line_x_m - x_m) ** 2))

    @property
    def _corner_centre_m(self) -> np.ndarray:
        return np.array([self.half_length_m, self.half_width_m]) - self.corner_radius_m


NHL = Rink("nhl", *(FOOT_M * feet for feet in (100, 42.5, 28, 89, 25.5, 69, 20, 22, 15)))
IIHF = Rink("iihf", 30.0, 15.0, 8.5, 26.0, 7.14, 20.0, 5.5, 7.0, 4.5)
RINKS: dict[RinkName, Rink] = {"nhl": NHL, "iihf": IIHF}


@cache
def _markings(rink: Rink) -> tuple[Marking, ...]:
    def across(x_m: float, reach_m: float, width_m: float) -> np.ndarray:
        return stroke([(x_m, -reach_m), (x_m, reach_m)], width_m)

    def in_feet(*path: tuple[float, float]) -> np.ndarray:
        return stroke(FOOT_M * np.array(path))

    goal = np.array([rink.goal_line_x_m, 0])
    crease = goal + FOOT_M * np.vstack([[(0, 4)], arc(6, 138.2, 221.8), [(0, -4)]])
    half: list[tuple[Paint, np.ndarray]] = [
        ("crease", crease),
        ("red", stroke(crease)),
        ("blue", across(rink.blue_line_x_m, rink.half_width_m, FOOT_M)),
        ("red", across(rink.goal_line_x_m, rink.goal_line_end_y_m, _THIN_M)),
    ]
    for side in (-1, 1):
        spot = np.array([rink.end_spot_x_m, rink.spot_y_m * side])
        red = [
            spot + arc(FOOT_M),
            np.array([rink.neutral_spot_x_m, spot[1]]) + arc(FOOT_M),
            spot + stroke(arc(rink.circle_radius_m)),
        ]
        if rink.name == "nhl":  # the goalie's trapezoid
            behind_ft = (rink.half_length_m - rink.goal_line_x_m) / FOOT_M
            red.append(goal + in_feet((0, 11 * side), (behind_ft, 14 * side)))
        rim_ft = rink.circle_radius_m / FOOT_M - 0.28
        for signs in product((-1, 1), repeat=2):
            red.append(spot + in_feet((2.87, rim_ft), (2.87, rim_ft + 2)) * signs)  # hash marks
            red.append(spot + in_feet((2, 0.83), (6, 0.83)) * signs)
            red.append(spot + in_feet((2, 0.83), (2, 3.83)) * signs)
        half += [("red", polygon) for polygon in red]
    referees_crease = np.array([0, -rink.half_width_m]) + stroke(arc(10 * FOOT_M, 0, 180))
    middle: list[tuple[Paint, np.ndarray]] = [
        ("red", across(0, rink.half_width_m, FOOT_M)),
        ("blue", stroke(arc(rink.circle_radius_m))),
        ("blue", arc(FOOT_M / 2)),
        ("red", referees_crease),
    ]
    mirrored = [(paint, polygon * (-1, 1)) for paint, polygon in half]
    return tuple(Marking(*marking) for marking in half + mirrored + middle)


def arc(radius: float, start_deg: float = 0.0, stop_deg: float = 360.0) -> np.ndarray:
    """(N, 2) points on a circle round the origin."""
    angles = np.radians(np.linspace(start_deg, stop_deg, int((stop_deg - start_deg) / 3) + 1))
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def stroke(path: np.ndarray | list[tuple[float, float]], width: float = _THIN_M) -> np.ndarray:
    """The outline of a line of this width along a smooth path."""
    points = np.asarray(path, float)
    across = np.gradient(points, axis=0)[:, ::-1] * (1, -1)
    across *= width / 2 / np.linalg.norm(across, axis=1, keepdims=True)
    return np.vstack([points + across, (points - across)[::-1]])
