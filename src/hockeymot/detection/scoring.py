"""Recall and precision of a detector's boxes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hockeymot.boxes import areas, intersections, iou
from hockeymot.detection.cells import Found

MATCH_IOU = 0.5
_IGNORED_SHARE = 0.5  # of a box that lies in an ignored region


class Truth(NamedTuple):
    """One picture's (N, 4) people, their (N,) roles or -1, and (M, 4) regions that do not count."""

    xyxy: np.ndarray
    roles: np.ndarray
    ignored: np.ndarray


class Tally(NamedTuple):
    """For each box that counts: its score, its IoU with its person or 0, and its role's fate.

    `right_roles` is 1 or 0, and NaN where either side gives no role.
    """

    people: int
    scores: np.ndarray
    overlaps: np.ndarray
    right_roles: np.ndarray

    def at(self, least_score: float) -> dict[str, float]:
        """Percentages for the boxes of at least this score."""
        kept = self.scores >= least_score
        hits = kept & (self.overlaps > 0)
        judged = hits & ~np.isnan(self.right_roles)
        scores = {
            "F1": 200 * hits.sum() / max(self.people + kept.sum(), 1),
            "recall": 100 * hits.sum() / max(self.people, 1),
            "precision": 100 * hits.sum() / max(kept.sum(), 1),
            "IoU": 100 * self.overlaps[hits].sum() / max(hits.sum(), 1),
            "roles": 100 * self.right_roles[judged].mean() if judged.any() else np.nan,
        }
        return {name: float(value) for name, value in scores.items()}


def tally(pictures: Iterable[tuple[Found, Truth]]) -> Tally:
    """As in COCO, the surest box picks its person first, so one tally serves every threshold."""
    people, rows = 0, []
    for found, truth in pictures:
        people += len(truth.xyxy)
        overlaps = iou(found.xyxy, truth.xyxy)
        inside = intersections(found.xyxy, truth.ignored).max(axis=1, initial=0)
        for box in np.argsort(-found.scores, kind="stable"):
            if (best := overlaps[box].max(initial=0)) >= MATCH_IOU:
                person = overlaps[box].argmax()
                overlaps[:, person] = 0
                right = np.nan
                if found.role_shares is not None and truth.roles[person] >= 0:
                    right = found.role_shares[box].argmax() == truth.roles[person]
                rows.append((found.scores[box], best, right))
            elif inside[box] <= _IGNORED_SHARE * areas(found.xyxy)[box]:
                rows.append((found.scores[box], 0, np.nan))
    return Tally(people, *np.array(rows, float).reshape(-1, 3).T)
