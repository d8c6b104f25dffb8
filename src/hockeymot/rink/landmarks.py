"""A rink's named points, and the homographies that a user's clicks on them give."""

import re
from difflib import get_close_matches
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from hockeymot.errors import InputError
from hockeymot.io.frame_numbers import read_frames
from hockeymot.io.tables import Table, read_table
from hockeymot.limits import LARGEST_SIDE_PX
from hockeymot.rink.homography import FARTHEST_M, project
from hockeymot.rink.markings import FOOT_M, GOAL_HALF_WIDTH_M, Rink

COLUMNS = ("frame", "landmark", "x_px", "y_px", "rink_x_m", "rink_y_m")
LARGEST_MISS_M = 0.6  # careful clicks, through a broadcast lens, miss by less than half of this
_FEWEST_POINTS, _MOST_POINTS = 4, 200
_THINNEST = 0.02  # points count as one line if their spread across it is this share of that along
_HASH_X_M = 2.87 * FOOT_M


def named_landmarks(rink: Rink) -> dict[str, tuple[float, float]]:
    """Points on the ice in metres, by name. `near` is the camera's side."""
    radius_m = rink.circle_radius_m
    points = {
        "centre_spot": (0.0, 0.0),
        "centre_circle_far": (0.0, radius_m),
        "centre_circle_near": (0.0, -radius_m),
        "centre_line_far_boards": (0.0, rink.half_width_m),
        "centre_line_near_boards": (0.0, -rink.half_width_m),
    }
    quarter = {
        "neutral_spot": (rink.neutral_spot_x_m, rink.spot_y_m),
        "blue_line_boards": (rink.blue_line_x_m, rink.half_width_m),
        "end_spot": (rink.end_spot_x_m, rink.spot_y_m),
        "goal_line_boards": (rink.goal_line_x_m, rink.goal_line_end_y_m),
        "post": (rink.goal_line_x_m, GOAL_HALF_WIDTH_M),
    }
    hash_y_m = (radius_m**2 - _HASH_X_M**2) ** 0.5
    for rim, y_m in (("inner", -hash_y_m), ("outer", hash_y_m)):
        for side, x_m in (("blue", -_HASH_X_M), ("goal", _HASH_X_M)):
            quarter[f"hash_{rim}_{side}_side"] = (rink.end_spot_x_m + x_m, rink.spot_y_m + y_m)
    halves = product((("left", -1), ("right", 1)), (("far", 1), ("near", -1)), quarter.items())
    for (end, x_sign), (side, y_sign), (name, (x_m, y_m)) in halves:
        points[f"{end}_{side}_{name}"] = (x_sign * x_m, y_sign * y_m)
    return points


def read_landmarks(path: Path, rink: Rink) -> dict[int, np.ndarray]:
    """For each frame in the file, the (3, 3) homography from source pixels to rink metres.

    A row's metres, if it gives them, take the place of those of its landmark's name.
    """
    table = read_table(path)
    if not len(table):
        raise InputError(f"{path}: there are no landmarks in it")
    frame, name, x_px, y_px, x_m, y_m = (table.find([c.replace("_", "")]) for c in COLUMNS)
    if frame is None or x_px is None or y_px is None:
        raise InputError(f"{path}: it needs the header {','.join(COLUMNS)}")
    frames = read_frames(table)
    pixels = np.column_stack([table.column(x_px, "x_px"), table.column(y_px, "y_px")])
    outside = (pixels < 0) | (pixels > LARGEST_SIDE_PX)
    table.refuse(outside.any(axis=1), "this pixel is outside the picture")
    metres = _metres(table, _names(table, name), (x_m, y_m), rink)
    order = np.argsort(frames, kind="stable")
    numbers, starts = np.unique(frames[order], return_index=True)
    return {
        number: _solve(table, number, rows, pixels[rows], metres[rows])
        for number, rows in zip(numbers.tolist(), np.split(order, starts[1:]), strict=True)
    }


def _names(table: Table, column: int | None) -> list[str]:
    cells = [""] * len(table) if column is None else table.words(column)
    return [re.sub(r"[\s-]+", "_", cell.lower()) for cell in cells]


def _metres(
    table: Table, names: list[str], columns: tuple[int | None, int | None], rink: Rink
) -> np.ndarray:
    """(N, 2) places on the rink: as given, else by name."""
    metres = np.column_stack([table.values(index) for index in columns])
    unplaced = np.isnan(metres).all(axis=1)
    table.refuse(
        ~unplaced & ~(np.abs(metres) < FARTHEST_M).all(axis=1),
        "rink_x_m and rink_y_m must both be metres from centre ice, or both be empty",
    )
    known = named_landmarks(rink)
    for row in np.flatnonzero(unplaced):
        if names[row] not in known:
            close = get_close_matches(names[row][:80], known, n=1)
            hint = f"did you mean {close[0]}?" if close else "give a known name, or its metres"
            table.refuse_row(int(row), f"no such landmark ({hint})")
        metres[row] = known[names[row]]
    return metres


def _solve(
    table: Table, frame: int, rows: np.ndarray, pixels: np.ndarray, metres: np.ndarray
) -> np.ndarray:
    """The homography of one frame's `rows`, which have these pixels and metres."""
    where = f"{table.path}, frame {frame}"
    if not _FEWEST_POINTS <= len(rows) <= _MOST_POINTS:
        raise InputError(
            f"{where}: it needs {_FEWEST_POINTS} to {_MOST_POINTS} landmarks, and has {len(rows)}"
        )
    repeated = np.delete(rows, np.unique(metres.round(2), axis=0, return_index=True)[1])
    if len(repeated):
        table.refuse_row(repeated[0], f"frame {frame} has this place on the rink already")
    homography = _fit(pixels, metres)
    if homography is None:
        raise InputError(
            f"{where}: all the landmarks, or all but one, lie on one line; add some away from it"
        )
    if _largest_miss_m(homography, pixels, metres) > LARGEST_MISS_M:
        suspect = _odd_one_out(homography, pixels, metres)
        if suspect is None:
            raise InputError(f"{where}: no camera sees the landmarks so; are two names swapped?")
        table.refuse_row(
            rows[suspect],
            f"the landmarks of frame {frame} contradict each other, and this one fits worst",
        )
    # How the rink's x and y axes run in the picture, whose own y runs down.
    steps_m = metres.mean(axis=0) + np.array([(0, 0), (1, 0), (0, 1)])
    along, across = (seen := project(np.linalg.inv(homography), steps_m))[1:] - seen[0]
    if (mirrored := np.linalg.det([along, across]) > 0) or -along[0] > abs(along[1]):
        raise InputError(
            f"{where}: the landmarks are {'mirrored' if mirrored else 'turned half round'}; "
            "right (+x) is the camera's right, and far (+y) is away from it"
        )
    return homography


def _fit(pixels: np.ndarray, metres: np.ndarray) -> np.ndarray | None:
    """Pixels to metres, or None if these (N, 2) points do not fix it."""
    if len(pixels) < _FEWEST_POINTS or _is_line(pixels) or _is_line(metres):
        return None
    # Fitted towards the pixels, since that is where the errors are made.
    to_pixels, _ = cv2.findHomography(metres, pixels)
    if to_pixels is None or np.linalg.matrix_rank(to_pixels) < 3:
        return None
    homography = np.linalg.inv(to_pixels)
    return homography / (homography[2] @ (*pixels.mean(axis=0), 1))


def _is_line(points: np.ndarray) -> bool:
    """Whether all points but one are on a line."""
    others = np.stack([np.delete(points, index, axis=0) for index in range(len(points))])
    along, across = np.linalg.svd(others - others.mean(axis=1, keepdims=True), compute_uv=False).T
    return bool((across <= _THINNEST * along).any())


def _misses_m(homography: np.ndarray, pixels: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """(N,) distances on the ice; infinite for a pixel that the fit puts above the horizon."""
    below_horizon = pixels @ homography[2, :2] + homography[2, 2] > 0
    misses_m = np.linalg.norm(project(homography, pixels) - metres, axis=1)
    return np.where(below_horizon, misses_m, np.inf)


def _largest_miss_m(homography: np.ndarray | None, pixels: np.ndarray, metres: np.ndarray) -> float:
    return np.inf if homography is None else float(_misses_m(homography, pixels, metres).max())


def _odd_one_out(homography: np.ndarray, pixels: np.ndarray, metres: np.ndarray) -> int | None:
    """The point without which the rest agree best; None if no single one is to blame."""
    rests = [(np.delete(pixels, i, 0), np.delete(metres, i, 0)) for i in range(len(pixels))]
    rest_misses_m = np.array([_largest_miss_m(_fit(*rest), *rest) for rest in rests])
    if np.isinf(rest_misses_m).all():
        return None
    # Any four points agree, so among five the tie goes to the one that the whole fit misses most.
    return int(np.lexsort([-_misses_m(homography, pixels, metres), rest_misses_m.round(2)])[0])
