"""What a frame's homography, from pixels to rink metres, says about boxes and the camera."""

import numpy as np

from hockeymot.boxes import footpoints
from hockeymot.clip import BoxTable

# Far outside any rink. Points near the horizon project to any distance at all.
FARTHEST_M = 100.0


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N, 2) points through one (3, 3) matrix, or through one each (equation 5)."""
    mapped = (homography[..., :2] @ points[..., None])[..., 0] + homography[..., 2]
    with np.errstate(divide="ignore", invalid="ignore"):
        return mapped[..., :2] / mapped[..., 2:]


def rink_positions(table: BoxTable, homographies: np.ndarray) -> np.ndarray:
    """(N, 2) footpoints in metres; NaN without a homography, and near or above the horizon."""
    positions = project(homographies[table.frames - 1], footpoints(table.boxes.xyxy))
    positions[~(np.abs(positions) < FARTHEST_M).all(axis=1)] = np.nan
    return positions


def camera_motions(homographies: np.ndarray) -> list[np.ndarray | None]:
    """For each frame, the (3, 3) map from the previous frame's pixels to its own, if known."""
    motions: list[np.ndarray | None] = [None] * len(homographies)
    solved = np.isfinite(homographies).all(axis=(1, 2))
    frames = np.flatnonzero(solved[1:] & solved[:-1]) + 1
    steps = np.linalg.solve(homographies[frames], homographies[frames - 1])
    for frame, step in zip(frames, steps, strict=True):
        motions[frame] = step
    return motions


def bridged(homographies: np.ndarray, reach_frames: float) -> np.ndarray:
    """Each frame without a homography takes the nearest one, if that is within reach."""
    frames, solved = (
        np.arange(len(homographies)),
        np.flatnonzero(np.isfinite(homographies[:, 0, 0])),
    )
    if not len(solved):
        return homographies
    nearest = solved[np.searchsorted((solved[1:] + solved[:-1]) / 2, frames)]
    return homographies[np.where(np.abs(nearest - frames) <= reach_frames, nearest, frames)]
