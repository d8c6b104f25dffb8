"""Deep-EIoU (Huang et al. 2024): expanded overlap and appearance, with no motion model."""

from collections.abc import Collection
from dataclasses import asdict, astuple, dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from hockeymot.compiled import compiled, inner, overlap
from hockeymot.detections import Cue, Detections
from hockeymot.graph.assignment import optimal_matches
from hockeymot.settings import NonNegative, Share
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
    Settings = DeepEiouSettings
    cues = ("appearance",)

    def __init__(
        self, settings: DeepEiouSettings, image_size: tuple[int, int], cues: Collection[Cue]
    ) -> None:
        # One record, since Numba takes it in a fraction of the time of sixteen arguments.
        self._settings = np.array([astuple(settings)], [(name, "f8") for name in asdict(settings)])
        self._use_appearance = "appearance" in cues
        self._longest_step_s = max(settings.keep_lost_s, 1.0)  # no track outlives a longer pause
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
        step_s = self._advance(detections, time_s)
        if step_s > self._longest_step_s:
            self._tracks, self._features = self._tracks[:0], self._features[:0]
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
    settings = record[0]
    for embedding in embeddings:
        _normalise(embedding)
    box_of, unmatched_high = _match(tracks, features, xyxy, scores, embeddings, settings)
    for track in range(len(tracks)):
        _age(tracks[track], box_of[track] >= 0, step_s, settings.keep_lost_s)

    born = np.flatnonzero(unmatched_high & (scores >= settings.new_track_score))
    newborn = np.zeros((len(born), _COLUMNS))
    for row in newborn:
        row[_STATE], row[_ID] = _LIVE if first_frame else _NEWBORN, next_id
        next_id += 1
    tracks, box_of = np.concatenate((tracks, newborn)), np.concatenate((box_of, born))
    features = _widened(features, len(tracks), embeddings.shape[1])
    for track, box in enumerate(box_of):
        if box >= 0:
            tracks[track, 0], tracks[track, 1], tracks[track, 2], tracks[track, 3] = xyxy[box]
            if len(embeddings) and scores[box] > settings.high_score:
                feature = features[track]
                feature += (1 - settings.feature_memory) * (embeddings[box] - feature)
                _normalise(feature)

    _end_duplicates(tracks, box_of, settings.duplicate_iou)
    alive = tracks[:, _STATE] != _ENDED
    shown = np.flatnonzero(alive & (box_of >= 0))
    ids = tracks[shown, _ID].astype(np.int64)
    return tracks[alive], features[alive], next_id, box_of[shown], ids


@inner
def _match(
    tracks: np.ndarray,
    features: np.ndarray,
    xyxy: np.ndarray,
    scores: np.ndarray,
    embeddings: np.ndarray,
    settings: np.record,
) -> tuple[np.ndarray, np.ndarray]:
    """Steps 2 to 4 of the algorithm. Returns each track's box or -1, and the high boxes left."""
    high = scores > settings.high_score
    low = (scores > settings.low_score) & ~high
    box_of = np.full(len(tracks), -1)

    def stage(
        taking_part: np.ndarray, free: np.ndarray, expansion: float, limit: float, looks: bool
    ) -> None:
        gain = np.zeros((len(tracks), len(xyxy)))
        for track in np.flatnonzero(taking_part & (box_of < 0)):
            for box in range(len(xyxy)):
                if free[box]:
                    cost = 1 - expanded_iou(tracks[track], xyxy[box], expansion)
                    if looks and cost <= settings.proximity_limit:
                        unlike = (1 - (features[track] * embeddings[box]).sum()) / 2
                        if unlike <= settings.appearance_limit:
                            cost = min(cost, unlike)
                    gain[track, box] = limit - cost
        for row, box in enumerate(optimal_matches(gain)):
            if box >= 0:
                box_of[row], free[box] = box, False

    live, newborn = tracks[:, _STATE] == _LIVE, tracks[:, _STATE] == _NEWBORN
    looks = len(embeddings) > 0 and features.shape[1] > 0
    for round_ in range(int(settings.high_rounds)):
        expansion = settings.high_expansion + round_ * settings.expansion_step
        stage(live if round_ else ~newborn, high, expansion, settings.high_cost_limit, looks)
    stage(live, low, settings.low_expansion, settings.low_cost_limit, False)
    stage(newborn, high, settings.newborn_expansion, settings.newborn_cost_limit, looks)
    return box_of, high


@inner
def _age(track: np.ndarray, matched: bool, step_s: float, keep_lost_s: float) -> None:
    track[_UNSEEN_S] += step_s
    if matched:
        track[_AGE_S] += track[_UNSEEN_S]
        track[_STATE], track[_UNSEEN_S] = _LIVE, 0.0
    elif track[_STATE] == _NEWBORN or track[_UNSEEN_S] > keep_lost_s + 1e-6:
        track[_STATE] = _ENDED
    else:
        track[_STATE] = _LOST


@inner
def _widened(features: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """A copy with room for new tracks, and for embeddings if these are the first."""
    wider = np.zeros((rows, max(features.shape[1], columns)), np.float32)
    for row in range(len(features)):
        for column in range(features.shape[1]):
            wider[row, column] = features[row, column]
    return wider


@inner
def _end_duplicates(tracks: np.ndarray, box_of: np.ndarray, duplicate_iou: float) -> None:
    """Where a lost track lies on a live one, the younger ends."""
    for lost in np.flatnonzero(tracks[:, _STATE] == _LOST):
        for live in range(len(tracks)):
            if box_of[live] >= 0 and overlap(tracks[lost], tracks[live])[0] > duplicate_iou:
                younger = lost if tracks[live, _AGE_S] > tracks[lost, _AGE_S] else live
                tracks[younger, _STATE] = _ENDED
