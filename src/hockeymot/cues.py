"""From a clip to a tracker's input: choosing its boxes, and adding the cues to them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Literal

import numpy as np

from hockeymot.checkpoints import Cue
from hockeymot.clip import BoxTable, Clip
from hockeymot.errors import InputError
from hockeymot.rink.homography import camera_motions, rink_positions
from hockeymot.trackers.base import Frame
from hockeymot.trackers.loading import TRACKER_CUES

if TYPE_CHECKING:
    from hockeymot.appearance.encoder import Encoder

Source = Literal["auto", "labels", "file"]
_OTHER_SOURCES = "; give data.detections=DIR, or detections=labels for the labelled boxes"


@dataclass(frozen=True, eq=False)
class Observed:
    """A clip as a tracker sees it: boxes that carry their cues, and no identities."""

    clip: Clip
    table: BoxTable
    camera: bool = False

    def frames(self) -> Iterator[Frame]:
        clip = self.clip
        motions: Iterable[np.ndarray | None] = repeat(None, clip.length)
        if self.camera and clip.homographies is not None:
            motions = camera_motions(clip.homographies)
        times_s = (index / clip.fps for index in range(clip.length))
        return map(Frame, self.table.by_frame(clip.length), times_s, motions)


def box_source(clip: Clip, source: Source) -> Literal["labels", "file"]:
    if source == "auto":
        source = "labels" if clip.detections is None and clip.labels is not None else "file"
    if source == "file" and clip.detections is None:
        raise InputError(f"{clip.name}: no detections at det/det.txt" + _OTHER_SOURCES)
    if source == "labels" and clip.labels is None:
        raise InputError(f"{clip.name}: no labels at gt/gt.txt")
    return source


def choose_cues(
    clips: Sequence[Clip], tracker: str, asked: Collection[Cue] | None
) -> tuple[tuple[Cue, ...], dict[Cue, str]]:
    """The asked cues that the tracker can use and every clip gives; and why the others are off."""
    off: dict[Cue, str] = {
        cue: "this tracker has no use for it"
        for cue in asked or ()
        if cue not in TRACKER_CUES[tracker]
    }
    wanted = [cue for cue in TRACKER_CUES[tracker] if asked is None or cue in asked]
    for clip in clips:
        where = f" in {clip.name}" if len(clips) > 1 else ""
        # `paper` never mixes pixels and metres, so it needs every frame's homography or none.
        missing = _missing_cues(clip, rink_throughout=tracker == "paper")
        off = {cue: missing[cue] + where for cue in wanted if cue in missing} | off
    cues = tuple(cue for cue in wanted if cue not in off)
    for clip in clips if "appearance" in cues else ():
        require_pictures(clip)
    return cues, off


def require_pictures(clip: Clip) -> None:
    """Refuse a clip that has only some of its pictures now, not after long work."""
    if clip.pictures is not None:
        clip.pictures.read(range(1, clip.length + 1))


def _missing_cues(clip: Clip, rink_throughout: bool) -> dict[Cue, str]:
    missing: dict[Cue, str] = {}
    if clip.pictures is None:
        missing["appearance"] = "no frames"
    solved = 0 if clip.homographies is None else np.isfinite(clip.homographies[:, 0, 0]).sum()
    if not solved:
        missing["camera"] = missing["rink"] = "no homography"
    elif rink_throughout and solved < clip.length:
        missing["rink"] = f"no homography for {clip.length - solved} of {clip.length} frames"
    return missing


def observe(clip: Clip, source: Source, cues: Collection[Cue], encoder: Encoder | None) -> Observed:
    table = clip.labels if box_source(clip, source) == "labels" else clip.detections
    assert table is not None
    columns: dict[str, np.ndarray | None] = {"track_ids": None}
    if "appearance" in cues:
        from hockeymot.appearance.cache import embed_clip

        assert encoder is not None
        columns["embeddings"] = embed_clip(encoder, clip, table)
    if "rink" in cues:
        assert clip.homographies is not None
        columns["rink_xy"] = rink_positions(table, clip.homographies)
    return Observed(clip, table.replace(**columns), "camera" in cues)
