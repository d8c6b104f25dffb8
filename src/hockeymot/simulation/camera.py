"""The main broadcast camera: fixed high above the near boards, panning, tilting and zooming."""

from dataclasses import dataclass

import numpy as np

from hockeymot.simulation.roster import SKATERS
from hockeymot.simulation.signals import STEP_S, lagged, wander
from hockeymot.simulation.skating import Play


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole at `position_m` (3,), with `aims` (T, 3) every `STEP_S`.

    An aim is the x and y of the point on the ice at the picture's middle, then the width of the
    view at that point, all in metres.
    """

    position_m: np.ndarray
    aims: np.ndarray


def film(rng: np.random.Generator, play: Play) -> Camera:
    """An operator who follows the puck and the players round it, a little late and unsteadily."""
    back_m = rng.uniform(32, 44)
    position_m = np.array([rng.uniform(-3, 3), -back_m, back_m * rng.uniform(0.33, 0.45)])
    skaters = play.positions[:, SKATERS]
    action = 0.9 * play.puck + 0.1 * skaters.mean(axis=1)
    action += 0.5 * lagged(np.gradient(action, STEP_S), 0.5)  # anticipation
    spread_m = np.abs(skaters - play.puck[:, None]).mean(axis=1)
    aims = np.column_stack(
        [
            action.real.clip(-24, 24),
            (0.55 * action.imag + 1.5).clip(-5, 7),
            lagged(rng.uniform(11, 16) + 0.3 * spread_m.clip(max=14), 1.2),
        ]
    )
    lag_s = rng.uniform(0.25, 0.4)
    unsteady = wander(rng, np.arange(len(aims)) * STEP_S, 3, period_s=2.5) * (0.07, 0.06, 0.02)
    return Camera(position_m, lagged(lagged(aims, lag_s), lag_s) + unsteady)


def projections(
    position_m: np.ndarray, aims: np.ndarray, image_size: tuple[int, int]
) -> np.ndarray:
    """(T, 3, 4) maps from rink metres to (x, y, 1) pixels times the depth in metres.

    A picture of any other shape is the middle of the 16:9 one.
    """
    width, height = image_size
    gaze = aims * (1, 1, 0) - position_m
    range_m = np.linalg.norm(gaze, axis=1, keepdims=True)
    forward = gaze / range_m
    right = np.cross(forward, (0, 0, 1))
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    down = np.cross(forward, right)
    focal_px = max(width, height * 16 / 9) * range_m / aims[:, 2:]
    rays = np.stack(
        [focal_px * right + width / 2 * forward, focal_px * down + height / 2 * forward, forward], 1
    )
    return np.concatenate([rays, -rays @ position_m[:, None]], axis=2)


def view(projection: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """(..., N, 3) rink points as pixel x, pixel y and depth in metres, by (..., 3, 4) maps."""
    seen = points_m @ projection[..., :3].mT + projection[..., None, :, 3]
    seen[..., :2] /= seen[..., 2:]
    return seen


def focal_length_px(projection: np.ndarray) -> np.ndarray:
    """(...) focal lengths of (..., 3, 4) projections."""
    across, forward = projection[..., 0, :3], projection[..., 2, :3]
    return np.sqrt(np.vecdot(across, across) - np.vecdot(across, forward) ** 2)
