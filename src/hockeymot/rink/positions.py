"""Where players stand, also when the near boards or the picture's edge hide their feet."""

import numpy as np

from hockeymot.boxes import footpoints
from hockeymot.rink.homography import FARTHEST_M, project
from hockeymot.rink.markings import BOARDS_HEIGHT_M, Rink

_SKATING_HEIGHT_M = 1.6  # of a crouching skater's box
_BLEND_M = 0.8  # the two estimates mix over this distance, so that no track jumps between them
_BLEND_BOX_HEIGHTS = 0.08


def standing_positions(
    xyxy: np.ndarray, homographies: np.ndarray, picture_height: float, rink: Rink
) -> np.ndarray:
    """(N, 2) metres for boxes in square pixels, each with its own homography; NaN without one.

    A position is the middle of the box's lower edge. Where that edge is the top of the near boards
    or the bottom of the picture, the feet are taken to be a skater's height below the head.
    """
    feet = footpoints(xyxy)
    seen_m = project(homographies, feet)
    across_m = np.linalg.norm(project(homographies, feet + np.array([1, 0])) - seen_m, axis=1)
    nearer_m = project(homographies, feet + np.array([0, 1])) - seen_m
    depth_m = np.linalg.norm(nearer_m, axis=1)
    # The ice is foreshortened by the sine of the camera's elevation, and a body by its cosine.
    upright_m = across_m / np.sqrt(1 - (across_m / depth_m).clip(max=0.9) ** 2)

    height_px = xyxy[:, 3] - xyxy[:, 1]
    below_boards_m = seen_m + nearer_m * (BOARDS_HEIGHT_M / upright_m)[:, None]
    outside_m = below_boards_m - rink.nearest_inside(below_boards_m, _BLEND_M)
    by_boards = np.linalg.norm(outside_m, axis=1) / _BLEND_M * (np.vecdot(outside_m, nearer_m) > 0)
    by_edge = 1 - (picture_height - xyxy[:, 3]) / (_BLEND_BOX_HEIGHTS * height_px.clip(min=1))
    hidden_px = (_SKATING_HEIGHT_M / upright_m - height_px).clip(0, BOARDS_HEIGHT_M / upright_m)
    feet[:, 1] += np.maximum(by_boards, by_edge).clip(0, 1) * hidden_px
    positions_m = project(homographies, feet)
    positions_m[~(np.abs(positions_m) < FARTHEST_M).all(axis=1)] = np.nan
    return positions_m
