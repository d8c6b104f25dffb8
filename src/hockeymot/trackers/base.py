"""What every tracker offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from hockeymot.detections import Cue, Detections
from hockeymot.errors import InputError
from hockeymot.limits import MOST_BOXES_A_FRAME


class Frame(NamedTuple):
    """One step of a tracker's input.

    Attributes:
        camera_motion: (3, 3) or (2, 3) map from the previous frame's pixels to this one's.
        cut: whether a new shot begins here, which ends every track.
    """

    detections: Detections
    time_s: float
    camera_motion: np.ndarray | None = None
    cut: bool = False


class DoubtfulLink(NamedTuple):
    """A place where a track may have passed to another player.

    Attributes:
        frame: counted from 1; the first after the link.
        rival_id: the track that it was most easily confused with, if any.
        gap_s: how long the player went undetected there.
    """

    frame: int
    time_s: float
    track_id: int
    rival_id: int | None
    gap_s: float
    confidence: float


class Tracker(ABC):
    """One without weights has a `Settings` dataclass, and takes `(settings, image_size, cues)`."""

    cues: ClassVar[tuple[Cue, ...]] = ()
    """Those that a tracker without weights can use."""

    doubtful_links: Sequence[DoubtfulLink] = ()
    """Those that `offline` has found so far in the stream that it is tracking."""

    @abstractmethod
    def track(self, frames: Iterable[Frame]) -> Iterator[Detections]:
        """For each frame in turn, its boxes with `track_ids` and `source_index`."""


class CausalTracker(Tracker):
    """A tracker that answers for each frame before it sees the next."""

    _time_s: float | None = None
    _embedding_size: int | None = None

    @abstractmethod
    def update(
        self, detections: Detections, time_s: float, camera_motion: np.ndarray | None = None
    ) -> Detections:
        """This frame's tracked boxes. `time_s` must not go backwards."""

    def reset(self) -> None:
        """End every track, as at a cut. Ids are not used again, and time may start anew."""
        self._time_s = self._embedding_size = None

    def track(self, frames: Iterable[Frame]) -> Iterator[Detections]:
        self.reset()
        for detections, time_s, camera_motion, cut in frames:
            if cut:
                self.reset()
            yield self.update(detections, time_s, camera_motion)

    def _advance(self, detections: Detections, time_s: float) -> float:
        """Check a frame, and return the seconds since the one before."""
        step_s = checked_step_s(detections, time_s, self._time_s)
        if detections.embeddings is not None and len(detections.embeddings):
            size, before = detections.embeddings.shape[1], self._embedding_size
            if before not in (None, size):
                raise InputError(f"the embeddings' length went from {before} to {size} in one shot")
            self._embedding_size = size
        self._time_s = time_s
        return step_s


def checked_step_s(detections: Detections, time_s: float, previous_s: float | None) -> float:
    if not isinstance(detections, Detections):
        raise TypeError("expected hockeymot.Detections; see also Detections.from_supervision")
    if len(detections.xyxy) > MOST_BOXES_A_FRAME:
        raise InputError(f"{len(detections)} boxes in a frame; the limit is {MOST_BOXES_A_FRAME}")
    if not math.isfinite(time_s):
        raise InputError(f"time_s must be a finite number, not {time_s}")
    if previous_s is None:
        return 0.0
    if time_s < previous_s:
        raise InputError(f"time_s went back from {previous_s} to {time_s}; call reset() first")
    return float(time_s - previous_s)


_NO_MOTION = np.empty((0, 3))


def camera_matrix(camera_motion: np.ndarray | None) -> np.ndarray:
    """A checked (3, 3) copy, or an empty array where the motion is not known."""
    if camera_motion is None:
        return _NO_MOTION
    matrix = np.array(camera_motion, np.float64, order="C")
    if matrix.shape == (2, 3):
        matrix = np.vstack([matrix, [0, 0, 1]])
    if matrix.shape != (3, 3) or not np.isfinite(matrix).all() or not matrix[2, 2]:
        raise InputError("camera_motion must be a finite (3, 3) or (2, 3) map of pixels, or None")
    return matrix


_UNKNOWN = {"rink_xy": np.nan, "roles": -1, "teams": -1}


def tracked(source: Detections, source_index: np.ndarray, **columns: np.ndarray) -> Detections:
    """Output rows: `columns`, and what else the source knows of each. Embeddings stay behind."""
    columns["source_index"] = source_index
    if "xyxy" not in columns:
        columns["xyxy"], columns["scores"] = source.xyxy[source_index], source.scores[source_index]
    for name, unknown in _UNKNOWN.items():
        if (known := getattr(source, name)) is not None:
            # The extra row is the one that a filled box's -1 picks.
            padded = np.concatenate([known, np.full((1, *known.shape[1:]), unknown)])
            columns[name] = padded[source_index]
    return Detections.unchecked(columns)
