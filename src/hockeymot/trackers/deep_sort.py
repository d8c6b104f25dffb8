"""A DeepSORT-style baseline (Wojke et al. 2017): appearance decides, within a Kalman gate."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count, groupby

import numpy as np

from hockeymot.boxes import iou
from hockeymot.detections import Cue, Detections
from hockeymot.graph.assignment import optimal_matches
from hockeymot.settings import Count, NonNegative, Share
from hockeymot.trackers.base import CausalTracker, tracked

_GATE = 9.4877  # the 95% point of chi-squared with 4 degrees of freedom
_TUNED_AT_FPS = 30
_PLACE_NOISE, _SPEED_NOISE = 1 / 20, 1 / 160  # in box heights, and box heights a frame


class _Track:
    """A constant-velocity filter on centre, aspect and height, and a gallery of past looks."""

    def __init__(self, box: np.ndarray, gallery_size: int) -> None:
        self.mean = np.r_[box, np.zeros(4)]
        self.covariance = np.diag(np.square(self._noise(2, 10)))
        self.gallery: deque[np.ndarray] = deque(maxlen=gallery_size)
        self.hits, self.misses, self.unseen_s, self.track_id = 1, 0, 0.0, 0

    def _noise(self, place: float = 1, speed: float = 1) -> np.ndarray:
        p, v = place * _PLACE_NOISE * self.mean[3], speed * _SPEED_NOISE * self.mean[3]
        return np.array([p, p, 1e-2, p, v, v, 1e-5, v])

    def _box_covariance(self) -> np.ndarray:
        return self.covariance[:4, :4] + np.diag(np.square(self._noise()[:4] * [1, 1, 10, 1]))

    def predict(self, step_s: float) -> None:
        frames = step_s * _TUNED_AT_FPS
        move = np.eye(8) + frames * np.eye(8, k=4)
        noise = np.diag(np.square(frames * self._noise()))
        self.mean, self.covariance = move @ self.mean, move @ self.covariance @ move.T + noise
        self.mean[3] = max(self.mean[3], 1)
        self.misses += 1
        self.unseen_s += step_s

    def distances(self, boxes: np.ndarray) -> np.ndarray:
        """(N,) squared Mahalanobis distances (equation 1)."""
        errors = (boxes - self.mean[:4]).T
        return (errors * np.linalg.solve(self._box_covariance(), errors)).sum(axis=0)

    def correct(self, box: np.ndarray) -> None:
        gain = np.linalg.solve(self._box_covariance(), self.covariance[:4]).T
        self.mean = self.mean + gain @ (box - self.mean[:4])
        self.covariance = self.covariance - gain @ self.covariance[:4]
        self.hits, self.misses, self.unseen_s = self.hits + 1, 0, 0.0

    def xyxy(self) -> np.ndarray:
        half = np.array([self.mean[2], 1]) * self.mean[3] / 2
        return np.r_[self.mean[:2] - half, self.mean[:2] + half]


class DeepSort(CausalTracker):
    @dataclass(frozen=True)
    class Settings:
        """configs/tracker/deep_sort.yaml explains each."""

        min_score: Share = 0.3
        appearance_limit: Share = 0.2
        least_iou: Share = 0.3
        hits_to_confirm: Count = 3
        gallery_size: Count = 100
        keep_lost_s: NonNegative = 1.0

    cues = ("appearance",)

    def __init__(
        self, settings: Settings, image_size: tuple[int, int], cues: Collection[Cue]
    ) -> None:
        self._settings, self._use_appearance = settings, "appearance" in cues
        self._ids = count(1)
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._tracks: list[_Track] = []

    def update(
        self, detections: Detections, time_s: float, camera_motion: np.ndarray | None = None
    ) -> Detections:
        settings, step_s = self._settings, self._advance(detections, time_s)
        self._tracks = [t for t in self._tracks if t.unseen_s + step_s <= settings.keep_lost_s]
        for track in self._tracks:
            track.predict(step_s)
        rows = np.flatnonzero(detections.scores >= settings.min_score)
        xyxy, looks = detections.xyxy[rows], None
        if self._use_appearance and detections.embeddings is not None:
            looks = detections.embeddings[rows]
            looks = looks / (np.linalg.norm(looks, axis=1, keepdims=True) + 1e-12)
        width, height = (xyxy[:, 2:] - xyxy[:, :2]).clip(1).T
        boxes = np.column_stack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, width / height, height])

        owners = self._match(xyxy, boxes, looks)
        for row, box in enumerate(boxes):
            if row in owners:
                owners[row].correct(box)
            else:
                owners[row] = _Track(box, settings.gallery_size)
                self._tracks.append(owners[row])
            track = owners[row]
            if looks is not None:
                track.gallery.append(looks[row])
            if not track.track_id and track.hits >= settings.hits_to_confirm:
                track.track_id = next(self._ids)
        self._tracks = [track for track in self._tracks if track.track_id or not track.misses]
        ids = np.array([owners[row].track_id for row in range(len(rows))], np.int64)
        return tracked(detections, rows[ids > 0], track_ids=ids[ids > 0])

    def _match(
        self, xyxy: np.ndarray, boxes: np.ndarray, looks: np.ndarray | None
    ) -> dict[int, _Track]:
        """The track of each matched row: a cascade from the latest seen, then overlap."""
        owners: dict[int, _Track] = {}

        def assign(tracks: list[_Track], gain: np.ndarray) -> None:
            gain[:, list(owners)] = 0
            matches = zip(optimal_matches(gain).tolist(), tracks, strict=True)
            owners.update({row: track for row, track in matches if row >= 0})

        confirmed = sorted((t for t in self._tracks if t.track_id), key=lambda t: t.misses)
        for _, same_age in groupby(confirmed if len(boxes) else (), lambda t: t.misses):
            tracks = list(same_age)
            assign(tracks, np.array([self._gains(track, boxes, looks) for track in tracks]))
        if rest := [t for t in self._tracks if t.misses == 1 and t not in owners.values()]:
            overlap = iou(np.array([track.xyxy() for track in rest]), xyxy)
            assign(rest, np.where(overlap >= self._settings.least_iou, overlap, 0))
        return owners

    def _gains(self, track: _Track, boxes: np.ndarray, looks: np.ndarray | None) -> np.ndarray:
        """Equation 5 with λ = 0, or with λ = 1 where there is no appearance."""
        distances = track.distances(boxes)
        costs, allowed = distances / _GATE, distances <= _GATE
        if looks is not None and track.gallery:
            costs = 1 - (np.array(track.gallery) @ looks.T).max(axis=0)  # equation 3
            allowed &= costs <= self._settings.appearance_limit
        return np.where(allowed, 2.0 - costs.astype(np.float64), 0)
