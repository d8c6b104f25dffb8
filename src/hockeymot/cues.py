"""From a clip to a tracker's input: choosing its boxes, and adding the cues to them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import TYPE_CHECKING, Literal

import numpy as np

from hockeymot.clip import BoxTable, Clip
from hockeymot.detections import Cue
from hockeymot.errors import InputError
from hockeymot.rink.homography import camera_motions, rink_positions
from hockeymot.trackers.base import Frame
from hockeymot.trackers.loading import tracker_cues

if TYPE_CHECKING:
    from hockeymot.appearance.encoder import Encoder

BoxSource = Literal["labels", "file", "detector"]
Source = Literal["auto", BoxSource]
_OTHER_SOURCES = "; give data.detections=DIR, detections=detector or detections=labels"


@dataclass(frozen=True, eq=False)
class Observed:
    """A clip as a tracker sees it: boxes that carry their cues, and no identities.

    `part` has the frames that the table is for, if not all of them.
    """

    clip: Clip
    table: BoxTable
    camera: bool = False
    part: range | None = None

    def frames(self) -> Iterator[Frame]:
        clip, numbers = self.clip, self.part or range(1, self.clip.length + 1)
        motions: Iterable[np.ndarray | None] = repeat(None)
        if self.camera and clip.homographies is not None:
            before = min(numbers.start - 1, 1)
            motions = camera_motions(
                clip.homographies[numbers.start - 1 - before : numbers.stop - 1]
            )
            motions = motions[before:]
        bounds = np.searchsorted(self.table.frames, [*numbers, numbers.stop]).tolist()
        boxes = (self.table.boxes[start:stop] for start, stop in pairwise(bounds))
        return map(Frame, boxes, ((number - 1) / clip.fps for number in numbers), motions)


def box_source(clip: Clip, source: Source) -> BoxSource:
    if source == "auto":
        source = "labels" if clip.detections is None and clip.labels is not None else "file"
    if source == "file" and clip.detections is None:
        raise InputError(f"{clip.name}: no detections at det/det.txt" + _OTHER_SOURCES)
    if source == "labels" and clip.labels is None:
        raise InputError(f"{clip.name}: no labels at gt/gt.txt")
    return source


def boxes_of(clip: Clip, source: Source) -> BoxTable:
    table = clip.labels if box_source(clip, source) == "labels" else clip.detections
    assert table is not None
    return table


def choose_cues(
    clips: Sequence[Clip], tracker: str, asked: Collection[Cue] | None
) -> tuple[tuple[Cue, ...], dict[Cue, str]]:
    """The asked cues that the tracker can use and every clip gives; and why the others are off."""
    missing: dict[Cue, str] = {}
    for clip in reversed(clips):
        where = f" in {clip.name}" if len(clips) > 1 else ""
        missing |= {cue: why + where for cue, why in missing_cues(clip, tracker).items()}
    cues, off = usable_cues(tracker, asked, missing)
    for clip in clips if "appearance" in cues else ():
        require_pictures(clip)
    return cues, off


def usable_cues(
    tracker: str, asked: Collection[Cue] | None, missing: Mapping[Cue, str]
) -> tuple[tuple[Cue, ...], dict[Cue, str]]:
    wanted = [cue for cue in tracker_cues(tracker) if asked is None or cue in asked]
    off: dict[Cue, str] = {cue: missing[cue] for cue in wanted if cue in missing}
    off |= {cue: "this tracker has no use for it" for cue in asked or () if cue not in wanted}
    return tuple(cue for cue in wanted if cue not in off), off


def require_pictures(clip: Clip) -> None:
    """Refuse a clip that has only some of its pictures now, not after long work."""
    if clip.pictures is not None:
        clip.pictures.read(range(1, clip.length + 1))


def missing_cues(clip: Clip, tracker: str) -> dict[Cue, str]:
    solved = np.zeros(clip.length, bool)
    if clip.homographies is not None:
        solved = np.isfinite(clip.homographies[:, 0, 0])
    missing: dict[Cue, str] = {} if clip.pictures else {"appearance": "no frames"}
    if not solved.any():
        missing["camera"] = "no homography"
    return missing | missing_rink(solved, tracker)


def missing_rink(solved: np.ndarray, tracker: str) -> dict[Cue, str]:
    if not solved.any():
        return {"rink": "no homography"}
    # `paper` never mixes pixels and metres, so it needs every frame's homography or none.
    if tracker == "paper" and not solved.all():
        return {"rink": f"no homography for {(~solved).sum()} of {len(solved)} frames"}
    return {}


def observe(
    clip: Clip,
    source: Source,
    cues: Collection[Cue],
    encoder: Encoder | None,
    part: range | None = None,
) -> Observed:
    """With `part`, the clip holds the boxes of those frames alone."""
    table = boxes_of(clip, source)
    columns: dict[str, np.ndarray | None] = {"track_ids": None}
    if "appearance" in cues:
        from hockeymot.appearance.cache import embed_clip

        assert encoder is not None
        columns["embeddings"] = embed_clip(encoder, clip, table)
    if "rink" in cues:
        assert clip.homographies is not None
        columns["rink_xy"] = rink_positions(table, clip.homographies)
    return Observed(clip, table.replace(**columns), "camera" in cues, part)
