"""How fast the camera moves, from a clip's homographies or else from its labelled boxes."""

from typing import NamedTuple

import numpy as np

from hockeymot.clip import BoxTable, Clip
from hockeymot.evaluation.overlaps import track_ids
from hockeymot.rink.homography import camera_motions, project

_OVER_S = 0.2  # long enough to even out the jitter of boxes and homographies


class Pans(NamedTuple):
    """For each labelled box: the picture widths a second just after its frame, and their source."""

    widths_per_s: np.ndarray
    from_homographies: np.ndarray


def measure_pans(clip: Clip, labels: BoxTable) -> Pans:
    frames, ranks = np.unique(labels.frames, return_inverse=True)
    shifts = _common_shifts(labels, ranks, len(frames))
    solved = np.zeros(len(frames), bool)
    if clip.homographies is not None:
        seen = _centre_shifts(clip.homographies[frames - 1], clip.image_size)
        solved = np.isfinite(seen).all(axis=1)
        shifts[solved] = seen[solved]
    times_s = frames / clip.fps
    moves = [np.interp(times_s + _OVER_S, times_s, path) - path for path in shifts.cumsum(axis=0).T]
    return Pans((np.hypot(*moves) / _OVER_S / clip.image_size[0])[ranks], solved[ranks])


def _centre_shifts(homographies: np.ndarray, image_size: tuple[int, int]) -> np.ndarray:
    """(N, 2) pixels that the middle of the last picture has moved by; NaN where unknown."""
    unknown, centre = np.full((3, 3), np.nan), np.array(image_size) / 2
    motions = [unknown if motion is None else motion for motion in camera_motions(homographies)]
    return project(np.array(motions), centre) - centre


def _common_shifts(labels: BoxTable, ranks: np.ndarray, count: int) -> np.ndarray:
    """(count, 2) pixels that more than half of the players, and at least two, have moved by."""
    ids, xyxy = track_ids(labels), labels.boxes.xyxy
    order = np.argsort(ids, kind="stable")
    goes_on = (np.diff(ids[order]) == 0) & (np.diff(ranks[order]) == 1)
    moves = np.diff((xyxy[:, :2] + xyxy[:, 2:])[order] / 2, axis=0)[goes_on]
    frames = ranks[order[1:]][goes_on]
    players = np.bincount(frames, minlength=count)
    starts, enough = np.cumsum(players) - players, players >= 2
    middles = (starts + np.array([players - 1, players]) // 2)[:, enough]
    shifts = np.zeros((count, 2))
    for axis, values in enumerate(moves.T):
        shifts[enough, axis] = np.clip(0, *values[np.lexsort((values, frames))][middles])
    return shifts
