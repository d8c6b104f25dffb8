"""The map between two pictures of a camera that only pans, tilts and zooms.

Points are counted from the picture's middle, in picture widths. A free homography has eight
unknowns and swings wildly when all the points lie along the far boards. This model has five: the
middle's shift in x and y, roll, zoom, and the lens's wideness, 1 / focal length squared.
"""

from typing import NamedTuple

import cv2
import numpy as np

from hockeymot.rink.homography import project

# Before any point is seen. A wideness of 0.35 is a field of view of 33 degrees.
_USUAL = np.array([0.0, 0.0, 0.0, 0.0, 0.35])
_SPREAD = np.array([1.0, 1.0, 0.03, 0.2, 0.25])
_WIDENESS_RANGE = (0.01, 3.0)
# The tolerance shrinks to the points' own noise in these steps.
_TOLERANCES = (6.0, 3.0, 1.5, 1.0, 1.0)
_CORNERS = np.array([[-0.5, -0.28], [0.5, -0.28], [-0.5, 0.28], [0.5, 0.28]])


class Turn(NamedTuple):
    """A fitted map.

    Attributes:
        matrix: (3, 3).
        misses: (N,) how far each point lands from where the matrix sends it.
        doubt: the standard error at the worst corner of the picture.
    """

    matrix: np.ndarray
    misses: np.ndarray
    doubt: float


def fit_turn(before: np.ndarray, after: np.ndarray, start: np.ndarray, noise: float) -> Turn:
    """Fit (N, 2) matches robustly, from a (2, 3) similarity. Good matches err by about `noise`."""
    roll, zoom = np.arctan2(start[1, 0], start[0, 0]), np.log(np.hypot(*start[:, 0]))
    values = np.array([*start[:, 2], roll, zoom, _USUAL[4]])
    slopes = _slopes(before, values)
    for tolerance in _TOLERANCES:
        errors = after - project(_matrix(values), before)
        weights = (1 + (errors**2).sum(axis=1) / (2 * tolerance * noise) ** 2) ** -2 / noise**2
        weighted = slopes.T * np.repeat(weights, 2)
        information = weighted @ slopes + np.diag(_SPREAD**-2)
        pull = weighted @ errors.ravel() + (_USUAL - values) / _SPREAD**2
        values = values + np.linalg.solve(information, pull)
        values[4] = min(max(values[4], _WIDENESS_RANGE[0]), _WIDENESS_RANGE[1])
    matrix = _matrix(values)
    at_corners = _slopes(_CORNERS, values)
    variances = (at_corners.T * np.linalg.solve(information, at_corners.T)).sum(axis=0)
    misses = np.hypot(*(after - project(matrix, before)).T)
    return Turn(matrix, misses, float(np.sqrt(variances.max())))


def _matrix(values: np.ndarray) -> np.ndarray:
    x, y, roll, zoom, wideness = values
    focal = wideness**-0.5
    rotation = cv2.Rodrigues(np.array([-y / focal, x / focal, roll]))[0]
    zoomed = focal * np.exp(zoom)
    return rotation * np.outer([zoomed, zoomed, 1], [1 / focal, 1 / focal, 1])


def _slopes(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(2N, 5) how the points' x and y move with each value, to first order in the turn."""
    u, v = points.T
    x, y, _, _, wideness = values
    along = x * u + y * v
    of_x = [1 + wideness * u * u, wideness * u * v, -v, u + x, u * along]
    of_y = [wideness * u * v, 1 + wideness * v * v, u, v + y, v * along]
    return np.array([of_x, of_y]).transpose(2, 0, 1).reshape(-1, 5)
