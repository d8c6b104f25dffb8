"""From pictures to the network's input, and from its cells to one box for each person."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from hockeymot.boxes import iou

STRIDE_PX = 8
LEAST_SCORE = 0.15
_INPUT_AREA_PX = 736 * 416
_SIDE_STEP_PX = 32  # the backbone's coarsest stride
_MOST_CANDIDATES = 600
_OTHER_PERSON_IOU, _SAME_PERSON_IOU = 0.25, 0.6
_MOST_DOUBT = 0.35  # the share of its score that a box loses for overlapping a surer one


class Found(NamedTuple):
    """The people of one picture, the surest first.

    Attributes:
        xyxy: (N, 4) corners in the picture's pixels.
        scores: (N,) from 0 to 1.
        role_shares: (N, 3) chances of `detections.ROLES`; None if the detector knows no roles.
    """

    xyxy: np.ndarray
    scores: np.ndarray
    role_shares: np.ndarray | None


def input_scale(picture: np.ndarray) -> float:
    """Every picture is brought to the same area, so that all cost the same."""
    return math.sqrt(_INPUT_AREA_PX / (picture.shape[0] * picture.shape[1]))


def network_input(picture: np.ndarray) -> np.ndarray:
    """A BGR picture as RGB of a size that the network takes."""
    scale = input_scale(picture)
    size = [_SIDE_STEP_PX * max(1, round(s * scale / _SIDE_STEP_PX)) for s in picture.shape[1::-1]]
    method = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR  # which would skip pixels
    return cv2.cvtColor(cv2.resize(picture, size, interpolation=method), cv2.COLOR_BGR2RGB)


def cell_middles(height: int, width: int) -> np.ndarray:
    """(cells, 2) x and y in pixels, row by row."""
    y, x = np.mgrid[STRIDE_PX // 2 : height : STRIDE_PX, STRIDE_PX // 2 : width : STRIDE_PX]
    return np.column_stack([x.ravel(), y.ravel()]).astype(np.float32)


def people_in(
    middles: np.ndarray, logits: np.ndarray, reach_px: np.ndarray, role_logits: np.ndarray
) -> Found:
    """One picture's network outputs as people, in the input's pixels.

    All the cells that see a person vote on his box and role, which steadies both.
    """
    cells = np.flatnonzero(logits > math.log(LEAST_SCORE / (1 - LEAST_SCORE)))
    cells = cells[np.argsort(-logits[cells], kind="stable")[:_MOST_CANDIDATES]]
    scores = 1 / (1 + np.exp(-logits[cells].astype(float)))
    xyxy = np.tile(middles[cells], 2) + reach_px[cells] * np.array([-1.0, -1, 1, 1])
    roles = np.exp(role_logits[cells].astype(float) - role_logits[cells].max(axis=1)[:, None])
    roles /= roles.sum(axis=1)[:, None]

    overlaps = iou(xyxy, xyxy)
    leaders, votes, free = [], [], np.ones(len(cells), bool)
    for cell in range(len(cells)):
        if free[cell]:
            same = free & (overlaps[cell] > _SAME_PERSON_IOU)
            same[cell] = True
            free &= ~same
            leaders.append(cell)
            votes.append(same * scores**2 / (scores[same] ** 2).sum())
    weights = np.reshape(votes, (len(leaders), len(cells)))
    xyxy = weights @ xyxy
    nearest = np.tril(iou(xyxy, xyxy), -1).max(axis=1, initial=0)
    doubt = np.interp(nearest, (_OTHER_PERSON_IOU, _SAME_PERSON_IOU), (0, _MOST_DOUBT))
    scores = scores[leaders] * (1 - doubt)
    kept = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= LEAST_SCORE)]
    return Found(xyxy[kept], scores[kept], (weights @ roles)[kept])
