"""Deep-EIoU (Huang et al. 2024): expanded overlap and appearance, with no motion model."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from hockeymot.compiled import compiled, inner, overlap
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.settings import NonNegative, Share
from hockeymot.trackers.assignment import optimal_matches
from hockeymot.trackers.base import CausalTracker, tracked


@dataclass(frozen=True)
class DeepEiouSettings:
    """The authors' values; configs/tracker/deep_eiou.yaml explains each."""

    high_score: Share = 0.6
    low_score: Share = 0.1
    new_track_score: Share = 0.7
    high_expansion: NonNegative = 0.7
    expansion_step: NonNegative = 0.1
    high_rounds: Annotated[int, Meta(ge=1, le=100)] = 2
    high_cost_limit: Share = 0.8
    low_expansion: NonNegative = 0.5
    low_cost_limit: Share = 0.5
    newborn_expansion: NonNegative = 0.5
    newborn_cost_limit: Share = 0.7
    appearance_limit: Share = 0.25
    proximity_limit: Share = 0.5
    feature_memory: Share = 0.9
    keep_lost_s: Annotated[float, Meta(ge=0, le=60)] = 2.0
    duplicate_iou: Share = 0.85


# Columns of a track's row. The first four are its last box.
_ID, _STATE, _AGE_S, _UNSEEN_S, _COLUMNS = range(4, 9)
_NEWBORN, _LIVE, _LOST, _ENDED = range(4)
_NO_FEATURES = np.empty((0, 0), np.float32)


class DeepEiouTracker(CausalTracker):
    def __init__(self, settings: DeepEiouSettings, use_appearance: bool = True) -> None:
        # One record, since Numba takes it in a fraction of the time of sixteen arguments.
        self._settings = np.rec.fromrecords(
            [tuple(map(float, vars(settings).values()))], names=list(vars(settings))
        ).view(np.ndarray)
        self._use_appearance = use_appearance
        self._next_id = 1
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._tracks = np.empty((0, _COLUMNS))
        self._features = _NO_FEATURES

    def update(
        self, detections: Detections, time_s: float, camera_motion: np.ndarray | None = None
    ) -> Detections:
        first_frame = self._time_s is None
        embeddings = _NO_FEATURES
        if self._use_appearance and detections.embeddings is not None and len(detections):
            embeddings = detections.embeddings.copy()
            if self._features.shape[1] not in (0, embeddings.shape[1]):
                raise InputError("the embeddings changed their length; call reset() first")
        step_s = self._advance(detections, time_s)
        self._tracks, self._features, self._next_id, rows, ids = _step(
            self._tracks,
            self._features,
            self._next_id,
            detections.xyxy,
            detections.scores,
            embeddings,
            step_s,
            first_frame,
            self._settings,
        )
        return tracked(detections, rows, track_ids=ids)


@inner
def expanded_iou(a: np.ndarray, b: np.ndarray, expansion: float) -> float:
    """IoU after each side of both boxes moves out by (2E + 1) / 2 of the box's size."""
    return overlap(_expanded(a, expansion + 0.5), _expanded(b, expansion + 0.5))[0]


@inner
def _expanded(box: np.ndarray, share: float) -> tuple[float, float, float, float]:
    across, down = share * (box[2] - box[0]), share * (box[3] - box[1])
    return box[0] - across, box[1] - down, box[2] + across, box[3] + down


@inner
def _normalise(vector: np.ndarray) -> None:
    vector /= np.sqrt((vector * vector).sum()) + 1e-12


@inner
def _associate(
    tracks: np.ndarray,
    features: np.ndarray,
    states: tuple[int, int],
    xyxy: np.ndarray,
    embeddings: np.ndarray,
    free: np.ndarray,
    box_of: np.ndarray,
    expansion: float,
    cost_limit: float,
    settings: np.record,
) -> None:
    """One stage: match the unmatched tracks in `states` to the `free` boxes, and mark both."""
    gain = np.zeros((len(tracks), len(xyxy)))
    for track in range(len(tracks)):
        if box_of[track] >= 0 or not states[0] <= tracks[track, _STATE] <= states[1]:
            continue
        for box in range(len(xyxy)):
            if not free[box]:
                continue
            cost = 1 - expanded_iou(tracks[track], xyxy[box], expansion)
            if len(embeddings) and features.shape[1] and cost <= settings.proximity_limit:
                unlike = (1 - (features[track] * embeddings[box]).sum()) / 2
                if unlike <= settings.appearance_limit:
                    cost = min(cost, unlike)
            gain[track, box] = cost_limit - cost
    for track, box in enumerate(optimal_matches(gain)):
        if box >= 0:
            box_of[track], free[box] = box, False


@compiled
def _step(
    tracks: np.ndarray,
    features: np.ndarray,
    next_id: int,
    xyxy: np.ndarray,
    scores: np.ndarray,
    embeddings: np.ndarray,
    step_s: float,
    first_frame: bool,
    record: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, int, np.ndarray, np.ndarray]:
    """The new tracks, features and next id; then the tracked boxes' rows and ids."""
    s = record[0]
    for embedding in embeddings:
        _normalise(embedding)
    high = scores > s.high_score
    low = (scores > s.low_score) & ~high
    box_of = np.full(len(tracks), -1)
    for round_ in range(int(s.high_rounds)):
        states = (_LIVE, _LOST if round_ == 0 else _LIVE)
        grown = s.high_expansion + round_ * s.expansion_step
        _associate(
            tracks, features, states, xyxy, embeddings, high, box_of, grown, s.high_cost_limit, s
        )
    _associate(
        tracks,
        features,
        (_LIVE, _LIVE),
        xyxy,
        embeddings[:0],
        low,
        box_of,
        s.low_expansion,
        s.low_cost_limit,
        s,
    )
    _associate(
        tracks,
        features,
        (_NEWBORN, _NEWBORN),
        xyxy,
        embeddings,
        high,
        box_of,
        s.newborn_expansion,
        s.newborn_cost_limit,
        s,
    )

    born = np.flatnonzero(high & (scores >= s.new_track_score))
    box_of = np.concatenate((box_of, born))
    old = len(tracks)
    tracks = np.concatenate((tracks, np.zeros((len(born), _COLUMNS))))
    kept_features = features
    features = np.zeros((len(tracks), max(features.shape[1], embeddings.shape[1])), np.float32)
    for track in range(len(tracks)):
        row, box = tracks[track], box_of[track]
        for k in range(kept_features.shape[1] if track < old else 0):
            features[track, k] = kept_features[track, k]
        if box < 0:
            row[_UNSEEN_S] += step_s
            ended = row[_STATE] == _NEWBORN or row[_UNSEEN_S] > s.keep_lost_s + 1e-6
            row[_STATE] = _ENDED if ended else _LOST
            continue
        if track < old:
            row[_STATE], row[_AGE_S] = _LIVE, row[_AGE_S] + row[_UNSEEN_S] + step_s
        else:
            row[_STATE], row[_ID] = _LIVE if first_frame else _NEWBORN, next_id
            next_id += 1
        row[0], row[1], row[2], row[3] = xyxy[box]
        row[_UNSEEN_S] = 0
        if len(embeddings) and scores[box] > s.high_score:
            for k in range(embeddings.shape[1]):
                features[track, k] += (1 - s.feature_memory) * (
                    embeddings[box, k] - features[track, k]
                )
            _normalise(features[track])

    _end_duplicates(tracks, box_of, s.duplicate_iou)
    alive = tracks[:, _STATE] != _ENDED
    shown = np.flatnonzero(alive & (box_of >= 0))
    return (
        tracks[alive],
        features[alive],
        next_id,
        box_of[shown],
        tracks[shown, _ID].astype(np.int64),
    )


@inner
def _end_duplicates(tracks: np.ndarray, box_of: np.ndarray, duplicate_iou: float) -> None:
    """Where a lost track lies on a live one, the younger ends."""
    for lost in np.flatnonzero(tracks[:, _STATE] == _LOST):
        for live in range(len(tracks)):
            if box_of[live] >= 0 and overlap(tracks[lost], tracks[live])[0] > duplicate_iou:
                younger = lost if tracks[live, _AGE_S] > tracks[lost, _AGE_S] else live
                tracks[younger, _STATE] = _ENDED
