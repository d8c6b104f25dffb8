"""Resizing pictures quickly and without aliasing."""

import cv2
import numpy as np


def resized(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A new picture of this (width, height).

    OpenCV's area filter is fast only for halving, so halve for as long as possible.
    """
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        half = picture.shape[1] // 2, picture.shape[0] // 2
        picture = cv2.resize(picture, half, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR)


def fitted(picture: np.ndarray, longest_side: int) -> np.ndarray:
    """A new picture of the same shape, whose longer side has this many pixels."""
    height, width = picture.shape[:2]
    scale = longest_side / max(width, height)
    return resized(picture, (max(round(width * scale), 1), max(round(height * scale), 1)))
