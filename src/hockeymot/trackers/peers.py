"""SORT, ByteTrack and BoT-SORT from the optional `trackers` package, as baselines."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from hockeymot.detections import Cue, Detections
from hockeymot.errors import InputError
from hockeymot.rink.homography import project
from hockeymot.settings import Count, Share
from hockeymot.trackers.base import CausalTracker, camera_matrix, tracked

try:
    _package = import_module("trackers")
except ModuleNotFoundError as error:
    raise InputError(
        'this baseline needs the `trackers` package: pip install ".[baselines]"'
    ) from error


class _Peer(CausalTracker):
    """The package's tracker under our promises: elapsed time counts, and no id is used again."""

    _make: ClassVar[Any]

    def __init__(self, settings: Any, image_size: tuple[int, int], cues: Collection[Cue]) -> None:
        self._peer = self._make(**asdict(settings))
        self._corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * image_size
        self._follows_camera = "camera" in cues
        self._first_id = self._next_id = 1

    def reset(self) -> None:
        super().reset()
        self._peer.reset()
        self._first_id = self._next_id

    def update(
        self, detections: Detections, time_s: float, camera_motion: np.ndarray | None = None
    ) -> Detections:
        self._advance(detections, time_s)
        if self._follows_camera and len(motion := camera_matrix(camera_motion)):
            before = np.column_stack([self._corners, np.ones(4)])
            affine = np.linalg.lstsq(before, project(motion, self._corners))[0].T
            _package.CMC.apply_batch(affine, self._peer.tracks)
        given = Detections(detections.xyxy, detections.scores, source_index=range(len(detections)))
        found = self._peer.update(given.to_supervision(), timestamp=time_s)
        confirmed = found.tracker_id >= 0
        ids = found.tracker_id[confirmed].astype(np.int64) + self._first_id
        self._next_id = max(self._next_id, ids.max(initial=0) + 1)
        rows = found.data["source_index"][confirmed] if len(found) else np.empty(0, np.int64)
        return tracked(detections, rows, track_ids=ids)


@dataclass(frozen=True)
class _Shared:
    """The package's names and defaults."""

    lost_track_buffer: Count = 30
    track_activation_threshold: Share = 0.7
    minimum_consecutive_frames: Count = 2


class Sort(_Peer):
    @dataclass(frozen=True)
    class Settings(_Shared):
        track_activation_threshold: Share = 0.25
        minimum_consecutive_frames: Count = 3
        minimum_iou_threshold: Share = 0.3

    _make = _package.SORTTracker


class ByteTrack(_Peer):
    @dataclass(frozen=True)
    class Settings(_Shared):
        minimum_iou_threshold: Share = 0.1
        high_conf_det_threshold: Share = 0.6

    _make = _package.ByteTrackTracker


class BotSort(_Peer):
    @dataclass(frozen=True)
    class Settings(_Shared):
        minimum_iou_threshold_first_assoc: Share = 0.2
        minimum_iou_threshold_second_assoc: Share = 0.5
        minimum_iou_threshold_unconfirmed_assoc: Share = 0.3
        high_conf_det_threshold: Share = 0.6

    cues = ("camera",)
    _make = _package.BoTSORTTracker
