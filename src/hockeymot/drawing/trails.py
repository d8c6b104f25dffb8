"""Where each track's feet have lately been."""

from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np

from hockeymot.drawing.shapes import Colour, stroke
from hockeymot.rink.homography import project

_TRAIL_S = 1.0
_FADE_LEVELS = 8


class Trails:
    """The last second's footpoints, kept in the pixels of the newest frame."""

    def __init__(self) -> None:
        self._points = np.empty((0, 2))
        self._track_ids = np.empty(0, np.int64)
        self._times_s = np.empty(0)
        self._now_s = 0.0

    def advance(
        self,
        feet: np.ndarray,
        track_ids: np.ndarray,
        time_s: float,
        camera_motion: np.ndarray | None,
    ) -> None:
        """Add (N, 2) footpoints. `camera_motion` maps the previous frame's pixels to this one's."""
        points = self._points if camera_motion is None else project(camera_motion, self._points)
        kept = (time_s - self._times_s < _TRAIL_S) & np.isfinite(points).all(axis=1)
        self._points = np.vstack([points[kept], feet])
        self._track_ids = np.r_[self._track_ids[kept], track_ids]
        self._times_s = np.r_[self._times_s[kept], np.full(len(feet), time_s)]
        self._now_s = time_s

    def draw(
        self, picture: np.ndarray, colour_of: Callable[[int], Colour], width_px: float
    ) -> None:
        for track_id in np.unique(self._track_ids):
            own = self._track_ids == track_id
            freshness = 1 - (self._now_s - self._times_s[own]) / _TRAIL_S
            _draw_fading(picture, self._points[own], freshness, colour_of(track_id), width_px)


def _draw_fading(
    picture: np.ndarray, path: np.ndarray, opacity: np.ndarray, colour: Colour, width_px: float
) -> None:
    size = picture.shape[1::-1]
    left, top = (path.min(axis=0) - width_px - 1).clip(0, size).astype(int)
    right, bottom = (path.max(axis=0) + width_px + 2).clip(0, size).astype(int)
    patch = picture[top:bottom, left:right]
    if patch.size == 0 or len(path) < 2:
        return
    cover = np.zeros(patch.shape[:2], np.uint8)
    joins = np.unique(np.linspace(0, len(path) - 1, _FADE_LEVELS + 1).astype(int))
    for start, stop in pairwise(joins):
        stroke(cover, path[start : stop + 1] - (left, top), (255 * opacity[stop],), width_px)
    weights = cover / np.float32(255)
    patch[:] = cv2.blendLinear(np.full_like(patch, colour), patch, weights, 1 - weights)
