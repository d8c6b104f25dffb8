"""How the camera moved between two pictures, judged from the ice and the boards."""

from typing import NamedTuple

import cv2
import numpy as np

from hockeymot.footage.ice import ice_mask
from hockeymot.footage.scaling import fitted, resized
from hockeymot.footage.texture import changed, detail, likely_shifts, nearby, texture
from hockeymot.footage.turn import Turn, fit_turn
from hockeymot.rink.homography import project

# Points are followed in a copy of at most this length, whose pixels the figures below are in.
_SIDE_PX = 640
_WINDOW_PX = 15
_GRID = (20, 12)  # one point a cell, so that no logo or graphic outvotes the rest
_ROUGH_SHIFTS = 3
_LEAST_CORNER = 1e-4
_NOISE_PX = 0.25
_NOISE_PER_SHIFT = 0.006  # blur and the lens's distortion grow with the pan
_INLIER_NOISES = 3.0
_STILL_PX = 0.3
_LEAST_INLIERS = 8
_LEAST_VOTES, _CONVINCING_VOTES = 0.16, 0.4
_GRAPHICS_VOTES = 0.3
_CLEAR_HEIGHT = 0.56
_MOST_BEND = 0.015  # of zoom or roll, past which patches no longer match by sliding alone
_MOST_DOUBT_PX = 1.5
_LARGEST_ZOOM = 1.35
_BOARDS_HEIGHT = 0.1  # of the picture's
_DARKEST_BOARDS = 0.55  # of the ice's brightness
_PERSON_MARGIN = 0.1  # of the box's height
_GRAPHIC_MEMORY = 0.8
_GRAPHIC_EVIDENCE = 0.03


class _View(NamedTuple):
    grey: np.ndarray
    coarse: np.ndarray  # its texture, small
    rink: np.ndarray  # bool like `coarse`: ice or boards, and nobody in front


class _Try(NamedTuple):
    turn: Turn | None
    votes: float  # the share of the points in view that agree; 0 if they leave the turn in doubt


class CameraMotion:
    """Takes the pictures of one shot in order, up to about a quarter of a second apart."""

    def __init__(self) -> None:
        self._last: _View | None = None
        # Positive where texture has stayed put while the camera moved. Graphics outlast cuts.
        self.graphics = np.zeros((0, 0), np.float32)

    def reset(self) -> None:
        """Call at a cut."""
        self._last = None

    def update(self, picture: np.ndarray, people_xyxy: np.ndarray) -> np.ndarray | None:
        """(3, 3) from the last picture's pixels to this BGR one's; None if it cannot be trusted."""
        before, after = self._last, _view(picture, people_xyxy)
        self._last = after
        if self.graphics.shape != after.coarse.shape:
            self.graphics = np.zeros_like(after.coarse)
        if before is None or before.grey.shape != after.grey.shape:
            return None
        turn = self._find_turn(before, after)
        if turn is None:
            return None
        self._note_graphics(before.coarse, after.coarse, turn.matrix)
        matrix = _in_pixels(turn.matrix, picture.shape, first_pixel=0.5)
        return matrix / matrix[2, 2]

    def _find_turn(self, before: _View, after: _View) -> Turn | None:
        graphics = (self.graphics > _GRAPHIC_EVIDENCE).astype(np.uint8)
        clear = cv2.dilate(graphics, np.ones((3, 3), np.uint8)) == 0
        old, new = before.rink & clear, after.rink & clear
        points = _corners(before.grey, old)
        if len(points) < _LEAST_INLIERS:
            return None
        best = _Try(None, 0.0)
        for x, y in _rough_shifts(before.coarse * old, after.coarse * new):
            shift = np.array([[1, 0, x / old.shape[1]], [0, 1, y / old.shape[1]], [0, 0, 1]])
            tried = _follow(before.grey, after.grey, points, shift)
            if tried.turn is not None and _bend(tried.turn.matrix) > _MOST_BEND:
                tried = _follow(before.grey, after.grey, points, tried.turn.matrix)
            best = max(best, tried, key=lambda each: each.votes)
            if best.votes >= _CONVINCING_VOTES:
                break
        return best.turn if best.votes >= _LEAST_VOTES else None

    def _note_graphics(self, before: np.ndarray, after: np.ndarray, turn: np.ndarray) -> None:
        matrix = _in_pixels(turn, before.shape)
        middle = np.array([before.shape[::-1]]) / 2
        if np.abs(project(matrix, middle) - middle).max() < 0.5:
            return
        moved = cv2.warpPerspective(before, matrix, before.shape[::-1])
        evidence = cv2.blur(np.abs(after - moved) - 2 * np.abs(after - before), (3, 3))
        cv2.accumulateWeighted(evidence, self.graphics, 1 - _GRAPHIC_MEMORY)


def _view(picture: np.ndarray, people_xyxy: np.ndarray) -> _View:
    small = fitted(picture, min(_SIDE_PX, max(picture.shape[:2])))
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    ice = ice_mask(small)
    rows, columns = ice.shape
    upwards = np.ones((1 + round(_BOARDS_HEIGHT * rows), 1), np.uint8)
    coarse = resized(grey, (columns, rows))
    # Boards stand on the ice's edge, and are paler than the crowd behind them.
    pale = nearby(coarse) > _DARKEST_BOARDS * cv2.mean(coarse, ice.view(np.uint8))[0]
    rink = ice | (pale & (cv2.dilate(ice.view(np.uint8), upwards, anchor=(0, 0)) > 0))
    boxes = np.reshape(people_xyxy, (-1, 4)) * columns / picture.shape[1]
    margins = 1 + _PERSON_MARGIN * (boxes[:, 3:] - boxes[:, 1:2])
    for left, top, right, bottom in (boxes + margins * (-1, -1, 1, 1)).round().clip(0).astype(int):
        rink[top:bottom, left:right] = False
    return _View(grey, texture(detail(coarse)), rink)


def _corners(grey: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """(N, 2) the strongest corner of each cell of a grid."""
    columns, rows = _GRID
    side = 16
    size = columns * side, rows * side
    strength: np.ndarray = cv2.cornerMinEigenVal(resized(grey, size), 5)
    strength *= cv2.resize(allowed.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    inside = np.pad(strength[4:-4, 4:-4], 4)
    cells = inside.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(rows * columns, -1)
    cell = np.flatnonzero(cells.max(axis=1) >= _LEAST_CORNER)
    spot = cells.argmax(axis=1)[cell]
    points = np.stack([cell % columns * side + spot % side, cell // columns * side + spot // side])
    return ((points.T + 0.5) * grey.shape[::-1] / size - 0.5).astype(np.float32)


def _rough_shifts(before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
    """(x, y) moves between two textures that are worth trying, likeliest first."""
    # What stays in place is a graphic, unless the camera stands still.
    moved = changed(before, after)
    shifts = likely_shifts(before * moved, after * moved, _ROUGH_SHIFTS)
    is_still = (after**2 * moved).sum() < (after**2).sum() / 2
    return [np.zeros(2), *shifts] if is_still else [*shifts, np.zeros(2)]


def _follow(before: np.ndarray, after: np.ndarray, points: np.ndarray, guess: np.ndarray) -> _Try:
    """The turn that takes these points of one grey picture into the other, near a guess."""
    height, width = before.shape
    rough = _in_pixels(guess, before.shape)
    expected = project(rough, points).astype(np.float32)
    in_view = ((expected > 0) & (expected < (width - 1, height - 1))).all(axis=1)
    points, expected = points[in_view], expected[in_view]
    if len(points) < _LEAST_INLIERS:
        return _Try(None, 0.0)
    bent = _bend(guess) > 0
    if bent:
        before = cv2.warpPerspective(
            before, rough, (width, height), borderMode=cv2.BORDER_REPLICATE
        )
    landed, status, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        expected if bent else points,
        expected.copy(),
        winSize=(_WINDOW_PX, _WINDOW_PX),
        maxLevel=1 if bent else 2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        minEigThreshold=1e-5,
    )
    found = status.ravel() > 0
    if found.sum() < _LEAST_INLIERS:
        return _Try(None, 0.0)
    centring = _centring(before.shape)
    old, new = project(centring, points[found]), project(centring, landed[found])
    noise = _NOISE_PX / width + _NOISE_PER_SHIFT * np.hypot(*guess[:2, 2])
    start, _ = cv2.estimateAffinePartial2D(
        old, new, ransacReprojThreshold=_INLIER_NOISES * noise, maxIters=200
    )
    if start is None or not 1 / _LARGEST_ZOOM < np.hypot(*start[:, 0]) < _LARGEST_ZOOM:
        return _Try(None, 0.0)
    turn = fit_turn(old, new, start, noise)
    inliers = turn.misses < _INLIER_NOISES * noise
    if inliers.sum() < _LEAST_INLIERS:
        return _Try(None, 0.0)
    if turn.doubt * width > _MOST_DOUBT_PX:
        return _Try(turn, 0.0)
    still = np.hypot(*(new - old).T) * width < _STILL_PX
    return _Try(turn, _votes(inliers, still, points[found, 1] / height, len(points)))


def _votes(inliers: np.ndarray, still: np.ndarray, levels: np.ndarray, count: int) -> float:
    """Of `count` points, those followed lie at these shares of the height.

    A graphic that is not yet known votes for standing still. So that verdict needs more votes,
    unless they come from the middle rows, which broadcasters keep clear.
    """
    if (inliers & still).sum() <= inliers.sum() / 2:
        return float(inliers.sum() / (count - (still & ~inliers).sum()))
    clear = np.abs(levels - 0.5) < _CLEAR_HEIGHT / 2
    share = inliers.sum() / count - _GRAPHICS_VOTES
    if inliers[clear].sum() >= _LEAST_INLIERS:
        share = max(share, inliers[clear].mean())
    return float(share)


def _bend(turn: np.ndarray) -> float:
    return float(np.abs(turn[:2, :2] / turn[2, 2] - np.eye(2)).max())


def _in_pixels(turn: np.ndarray, shape: tuple[int, ...], first_pixel: float = 0.0) -> np.ndarray:
    centring = _centring(shape, first_pixel)
    return np.linalg.solve(centring, turn @ centring)


def _centring(shape: tuple[int, ...], first_pixel: float = 0.0) -> np.ndarray:
    """(3, 3) from pixels, the first one's middle being at `first_pixel`, to `turn`'s units."""
    height, width = shape[:2]
    x, y = (width - 1) / 2 + first_pixel, (height - 1) / 2 + first_pixel
    return np.array([[1, 0, -x], [0, 1, -y], [0, 0, width]]) / width
