"""The one type that stages pass on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from hockeymot.errors import InputError
from hockeymot.limits import FARTHEST_COORDINATE_PX

if TYPE_CHECKING:
    import supervision

ROLES = ("skater", "goalie", "official")
# What a tracker may be given beside the boxes.
Cue = Literal["appearance", "camera", "rink"]
CUES: tuple[Cue, ...] = ("appearance", "camera", "rink")

# name: (dtype, shape of one row); -1 is any size
_COLUMNS: dict[str, tuple[type, tuple[int, ...]]] = {
    "xyxy": (np.float64, (4,)),
    "scores": (np.float64, ()),
    "embeddings": (np.float32, (-1,)),
    "rink_xy": (np.float64, (2,)),
    "roles": (np.int64, ()),
    "teams": (np.int64, ()),
    "track_ids": (np.int64, ()),
    "source_index": (np.int64, ()),
}


@dataclass(frozen=True, eq=False, init=False)
class Detections:
    """N boxes and what is known about them, as read-only arrays. A missing cue is None.

    Attributes:
        xyxy: (N, 4) corners in pixels.
        scores: (N,) confidence from 0 to 1; all 1 if not given.
        embeddings: (N, D) appearance vectors.
        rink_xy: (N, 2) footpoints in rink metres; NaN where unknown.
        roles: (N,) index into `ROLES`; -1 where unknown.
        teams: (N,) 0 or 1; -1 where unknown, and for officials.
        track_ids: (N,) identities.
        source_index: (N,) row of the tracker's input behind each box; -1 for a filled box.
    """

    xyxy: np.ndarray
    scores: np.ndarray
    embeddings: np.ndarray | None = None
    rink_xy: np.ndarray | None = None
    roles: np.ndarray | None = None
    teams: np.ndarray | None = None
    track_ids: np.ndarray | None = None
    source_index: np.ndarray | None = None

    def __init__(
        self, xyxy: ArrayLike, scores: ArrayLike | None = None, **cues: ArrayLike | None
    ) -> None:
        if unknown := cues.keys() - _COLUMNS.keys():
            raise TypeError(f"Detections has no field {min(unknown)!r}")
        boxes = _column("xyxy", xyxy, None)
        count = len(boxes)
        columns = self.__dict__
        columns["xyxy"] = boxes
        columns["scores"] = _column("scores", np.ones(count) if scores is None else scores, count)
        columns.update({k: _column(k, v, count) for k, v in cues.items() if v is not None})
        if count == 0:
            return
        if not np.abs(boxes).max() <= FARTHEST_COORDINATE_PX:
            raise InputError("xyxy holds NaN, or a number far outside any picture")
        if (boxes[:, 2:] < boxes[:, :2]).any():
            raise InputError("xyxy has a box with x2 < x1 or y2 < y1: give corners, not sizes")
        if not (self.scores.min() >= 0 and self.scores.max() <= 1):
            raise InputError("scores must lie between 0 and 1: no NaN, and no percent")
        if self.embeddings is not None and not np.isfinite(self.embeddings).all():
            raise InputError("embeddings hold NaN or infinity")
        if self.rink_xy is not None and np.isinf(self.rink_xy).any():
            raise InputError("rink_xy holds infinity; give NaN for an unknown position")

    @classmethod
    def unchecked(cls, columns: dict[str, np.ndarray]) -> Detections:
        """Take ownership of arrays that are known to be valid; for the frame loop."""
        made = object.__new__(cls)
        for array in columns.values():
            array.setflags(write=False)
        made.__dict__.update(columns)
        return made

    @classmethod
    def concatenate(cls, parts: Sequence[Detections]) -> Detections:
        """All rows of `parts`, with the fields that every non-empty part has."""
        parts = [part for part in parts if len(part)] or parts[:1]
        if not parts:
            return cls([])
        shared = set.intersection(*(set(part.__dict__) for part in parts))
        return cls.unchecked({k: np.concatenate([p.__dict__[k] for p in parts]) for k in shared})

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: slice | np.ndarray) -> Detections:
        picked = {k: np.ascontiguousarray(array[rows]) for k, array in self.__dict__.items()}
        return self.unchecked(picked)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.unchecked, (dict(self.__dict__),)

    def replace(self, **changes: ArrayLike | None) -> Detections:
        """A copy with some fields changed; None removes one."""
        columns: dict[str, Any] = self.__dict__ | changes
        return Detections(**columns)

    @classmethod
    def from_supervision(cls, found: supervision.Detections) -> Detections:
        """Boxes, confidences, tracker ids, and any of our other fields kept in `found.data`."""
        cues = {name: found.data[name] for name in found.data.keys() & _COLUMNS.keys()}
        return cls(found.xyxy, found.confidence, **{"track_ids": found.tracker_id, **cues})

    def to_supervision(self) -> supervision.Detections:
        """The same rows for `supervision`. `class_id` is the role, or 0 where that is unknown."""
        import supervision

        data: dict[str, Any] = {name: array.copy() for name, array in self.__dict__.items()}
        return supervision.Detections(
            xyxy=data.pop("xyxy"),
            confidence=data.pop("scores"),
            tracker_id=data.pop("track_ids", None),
            class_id=data.get("roles", np.zeros(len(self), int)).clip(0),
            data=data,
        )


def _column(name: str, values: ArrayLike, count: int | None) -> np.ndarray:
    dtype, row_shape = _COLUMNS[name]
    try:
        array: np.ndarray = np.array(values, dtype, order="C")
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{name} must be an array of numbers ({error})") from error
    if array.shape == (0,):
        array = array.reshape(0, *(max(size, 0) for size in row_shape))
    wanted = (-1 if count is None else count, *row_shape)
    if array.ndim != len(wanted) or any(
        size not in (-1, got) for size, got in zip(wanted, array.shape, strict=True)
    ):
        shape = ", ".join("any" if size < 0 else str(size) for size in wanted)
        raise InputError(f"{name} must have shape ({shape}), not {array.shape}")
    array.setflags(write=False)
    return array
