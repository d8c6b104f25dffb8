"""What of the ice one frame shows, and where."""

from functools import cache

import cv2
import numpy as np

from hockeymot.rink.homography import project
from hockeymot.rink.markings import Rink

_LINE_COLOUR = (60, 235, 0)  # no rink has green lines
_LINE_TOLERANCE_M = 0.01
_FRACTION_BITS = 4


class View:
    """A camera's view of the ice, from a (3, 3) homography from pixels to rink metres."""

    def __init__(self, homography: np.ndarray, image_size: tuple[int, int]) -> None:
        width, height = image_size
        # A homography's sign is arbitrary, but the picture's bottom lies below the horizon.
        facing = np.copysign(1, homography[2] @ (width / 2, height, 1))
        self._to_pixels = np.linalg.inv(facing * homography)
        # Lines on the ice, positive on the side in view. Nothing behind the camera passes all four.
        edges = np.array([(1, 0, 0), (0, 1, 0), (-1, 0, width), (0, -1, height)])
        self._edges = edges @ self._to_pixels

    def pixels(self, xy_m: np.ndarray) -> np.ndarray:
        """(N, 2) places in the picture or beyond its edges; NaN behind the camera."""
        ahead = xy_m @ self._to_pixels[2, :2] + self._to_pixels[2, 2] > 0
        return np.where(ahead[:, None], project(self._to_pixels, xy_m), np.nan)

    def seen_part(self, polygon_m: np.ndarray) -> np.ndarray:
        """(M, 2) corners of what is in the picture of a convex polygon; M may be 0."""
        for edge in self._edges:
            sides = polygon_m @ edge[:2] + edge[2]
            following, next_sides = np.roll(polygon_m, -1, axis=0), np.roll(sides, -1)
            crosses = (sides >= 0) != (next_sides >= 0)
            shares = sides / np.where(crosses, sides - next_sides, 1)
            crossings = polygon_m + shares[:, None] * (following - polygon_m)
            kept = np.column_stack([sides >= 0, crosses])
            polygon_m = np.stack([polygon_m, crossings], axis=1)[kept]
        return polygon_m

    def draw_lines(self, picture: np.ndarray, rink: Rink, width_px: int) -> None:
        """Draw the foot of the boards and the outline of every marking."""
        segments_m = _segments_m(rink)
        starts, ends = np.moveaxis(segments_m @ self._edges[:, :2].T + self._edges[:, 2], 1, 0)
        crossings = starts / np.where(starts == ends, 1, starts - ends)
        enter = np.where(starts < 0, crossings, 0).max(axis=1)
        leave = np.where(ends < 0, crossings, 1).min(axis=1)
        seen = (enter < leave) & ~((starts < 0) & (ends < 0)).any(axis=1)
        shares = np.column_stack([enter, leave])[seen, :, None]
        clipped_m = segments_m[seen, :1] * (1 - shares) + segments_m[seen, 1:] * shares
        points = (project(self._to_pixels, clipped_m) - 0.5) * 2**_FRACTION_BITS
        lines = list(np.rint(points).astype(np.int32))
        cv2.polylines(picture, lines, False, _LINE_COLOUR, width_px, cv2.LINE_AA, _FRACTION_BITS)


@cache
def _segments_m(rink: Rink) -> np.ndarray:
    """(N, 2 ends, 2) straight pieces."""
    outlines = [rink.boards(1000), *(marking.polygon_m for marking in rink.markings())]
    rings = (cv2.approxPolyDP(o.astype(np.float32), _LINE_TOLERANCE_M, True) for o in outlines)
    return np.vstack([np.hstack([ring, np.roll(ring, -1, axis=0)]) for ring in rings]).astype(float)
