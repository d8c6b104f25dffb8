"""Telling play from close-ups, adverts and crowd shots, and players from onlookers."""

import cv2
import numpy as np

from hockeymot.boxes import footpoints
from hockeymot.rink.homography import project
from hockeymot.rink.markings import Rink
from hockeymot.survey.record import Shot

LEAST_ICE_SHARE = 0.15  # of a picture that is worth detecting on
_LEAST_PLAYERS = 3
_CLOSE_UP_HEIGHT = 0.55  # of the picture's; the main camera's tallest players reach about 0.4
_JUDGED_OVER_S = 2.0  # either way
_OFF_ICE_BOX_HEIGHTS = 0.35
_BEHIND_BOARDS_M = 2.0  # someone cut off by the far boards' top seems 2.5 m or more behind them


def shows_play(shot: Shot) -> np.ndarray:
    """(A,) whether each analysed frame is a wide view of a game.

    Around it, the rink must be recognised or several players in view, and nobody fill the picture.
    """
    times_s = shot.times_s[shot.analysed]
    starts = np.searchsorted(times_s, times_s - _JUDGED_OVER_S)
    stops = np.searchsorted(times_s, times_s + _JUDGED_OVER_S, "right")

    def share(flags: np.ndarray) -> np.ndarray:
        totals = np.r_[0, flags.cumsum()]
        return (totals[stops] - totals[starts]) / (stops - starts)

    solved = np.isfinite(shot.homographies[:, 0, 0])
    wide = share(solved | (shot.players >= _LEAST_PLAYERS)) >= 0.4
    close_up = share(~solved & (shot.tallest > _CLOSE_UP_HEIGHT)) >= 0.4
    return wide & ~close_up & (shot.number > 0)


def near_ice(xyxy: np.ndarray, ice: np.ndarray, picture_size: tuple[int, int]) -> np.ndarray:
    """(N,) whether each box stands in or just by the outline of an ice mask of any size."""
    scale = np.array(picture_size) / ice.shape[::-1]
    corners = cv2.convexHull(cv2.findNonZero(ice.view(np.uint8))).reshape(-1, 2)
    outline = ((corners + 0.5) * scale).astype(np.float32)
    inside_px = [cv2.pointPolygonTest(outline, foot, True) for foot in footpoints(xyxy).tolist()]
    return np.array(inside_px) > -_OFF_ICE_BOX_HEIGHTS * (xyxy[:, 3] - xyxy[:, 1]) - scale.max()


def within_boards(xyxy: np.ndarray, homography: np.ndarray, rink: Rink) -> np.ndarray:
    """(N,) False for those on the bench or in the stands; all True for an unsolved frame."""
    feet_m = project(homography, footpoints(xyxy))
    return ~(np.linalg.norm(feet_m - rink.nearest_inside(feet_m), axis=1) > _BEHIND_BOARDS_M)
