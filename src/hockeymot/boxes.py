"""Box geometry on whole arrays. Boxes are (N, 4) corners unless a name says `xywh`."""

import numpy as np


def from_xywh(xywh: np.ndarray) -> np.ndarray:
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])


def to_xywh(xyxy: np.ndarray) -> np.ndarray:
    return np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])


def footpoints(xyxy: np.ndarray) -> np.ndarray:
    """(N, 2) bottom centres: where the skates meet the ice."""
    return np.column_stack([(xyxy[:, 0] + xyxy[:, 2]) / 2, xyxy[:, 3]])


def mapped(xyxy: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Boxes through a (3, 3) map that only scales and shifts."""
    return xyxy * np.tile(matrix.diagonal()[:2], 2) + np.tile(matrix[:2, 2], 2)


def areas(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


def intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(len(a), len(b)) shared areas."""
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    sides = np.maximum(sides, 0)
    return sides[..., 0] * sides[..., 1]


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(len(a), len(b)) intersection over union; 0 for boxes without area."""
    shared = intersections(a, b)
    return shared / (areas(a)[:, None] + areas(b) - shared + 1e-9)
