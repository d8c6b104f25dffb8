"""Small transparent pictures, blurred by their own motion and blended into a frame.

A sprite is (height, width, 4) float32: BGR times alpha, then alpha from 0 to 1. A frame is uint8
BGRA, whose alpha marks the parts of the arena that stand between the camera and the ice.
"""

import math

import cv2
import numpy as np

from hockeymot.compiled import compiled

_LENS_SOFTNESS_PX = 1.5


def blank(
    points: np.ndarray, radius_px: float, sweep_px: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A clear sprite with room for these (N, 2) points and their blur, and its top left pixel."""
    margin_px = radius_px + np.abs(sweep_px) / 2 + 2
    origin = np.floor(points.min(axis=0) - margin_px).astype(int)
    width, height = np.ceil(points.max(axis=0) + margin_px).astype(int) - origin
    return np.zeros((height, width, 4), np.float32), origin


def from_ink(ink: np.ndarray) -> np.ndarray:
    """The sprite of what OpenCV drew on a clear uint8 BGRA picture."""
    return cv2.transform(ink.astype(np.float32), np.diag([1, 1, 1, 1 / 255]))


def smeared(sprite: np.ndarray, sweep_px: np.ndarray) -> np.ndarray:
    """Motion blur along each axis, on top of the lens's softness."""
    across, down = (_box_kernel(math.hypot(px, _LENS_SOFTNESS_PX)) for px in sweep_px)
    return cv2.sepFilter2D(sprite, -1, across, down, borderType=cv2.BORDER_CONSTANT)


@compiled
def _box_kernel(length_px: float) -> np.ndarray:
    reach = math.ceil(length_px / 2 - 0.5)
    return np.minimum(length_px / 2 + 0.5 - np.abs(np.arange(-reach, reach + 1)), 1) / length_px


@compiled
def lay_over(frame: np.ndarray, sprite: np.ndarray, left: int, top: int) -> None:
    for row in range(max(top, 0), min(top + sprite.shape[0], frame.shape[0])):
        for column in range(max(left, 0), min(left + sprite.shape[1], frame.shape[1])):
            alpha = sprite[row - top, column - left, 3]
            if alpha > 0.002:
                shown = 1 - frame[row, column, 3] / 255
                for channel in range(3):
                    under = frame[row, column, channel]
                    change = sprite[row - top, column - left, channel] - alpha * under
                    frame[row, column, channel] = min(under + shown * change + 0.5, 255)


@compiled
def cast_shadow(frame: np.ndarray, x: float, y: float, pixels_per_m: float) -> None:
    """Many lamps leave only a faint pool under a body."""
    half_width, half_height = 0.65 * pixels_per_m, 0.24 * pixels_per_m
    for row in range(max(int(y - half_height), 0), min(int(y + half_height), frame.shape[0])):
        for column in range(max(int(x - half_width), 0), min(int(x + half_width), frame.shape[1])):
            depth = 1 - ((column - x) / half_width) ** 2 - ((row - y) / half_height) ** 2
            if depth > 0 and frame[row, column, 3] == 0:
                for channel in range(3):
                    frame[row, column, channel] *= 1 - 0.17 * depth**2
