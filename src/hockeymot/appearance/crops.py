"""Cutting boxes out of a picture, the same way for training and for tracking."""

from collections.abc import Iterator

import cv2
import numpy as np

from hockeymot.clip import BoxTable, Clip
from hockeymot.detections import Detections
from hockeymot.errors import InputError

# Part of every encoder's identity: change it whenever a box would give other network inputs.
PREPROCESSING = "whole pixels, clipped, stretched, RGB, ImageNet statistics; version 1"


def cut_crops(picture: np.ndarray, xyxy: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(N, height, width, 3) crops of an (H, W, 3) uint8 picture, stretched to `size`.

    `size` is (height, width). A box is clipped to the picture; if nothing is left of it, the
    nearest row or column of pixels stands in.
    """
    height, width = size
    limits = np.array(picture.shape[1::-1])
    starts = np.rint(xyxy[:, :2]).clip(0, limits - 1)
    stops = np.rint(xyxy[:, 2:]).clip(starts + 1, limits)
    crops = np.empty((len(xyxy), height, width, 3), np.uint8)
    for row, (x1, y1, x2, y2) in enumerate(np.hstack([starts, stops]).astype(int).tolist()):
        shrinks = x2 - x1 >= width and y2 - y1 >= height  # bilinear sampling would alias
        method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        crops[row] = cv2.resize(picture[y1:y2, x1:x2], (width, height), interpolation=method)
    return crops


def frames_with_boxes(clip: Clip, table: BoxTable) -> Iterator[tuple[int, np.ndarray, Detections]]:
    """The number, picture and boxes of each frame in the table. No other frame is read."""
    if clip.pictures is None:
        raise InputError(f"{clip.name}: appearance needs the clip's frames, and it has none")
    frames, starts, counts = np.unique(table.frames, return_index=True, return_counts=True)
    if len(frames) and not 1 <= frames[0] <= frames[-1] <= clip.length:
        raise InputError(
            f"{clip.name}: has boxes in frames {frames[0]} to {frames[-1]}, "
            f"but pictures of frames 1 to {clip.length}"
        )
    pictures = iter(clip.pictures.read(frames.tolist()))
    for frame, start, count in zip(frames, starts, counts, strict=True):
        if (picture := next(pictures, None)) is None:
            raise InputError(f"{clip.name}: has boxes in frame {frame}, but no picture of it")
        yield int(frame), picture, table.boxes[start : start + count]
