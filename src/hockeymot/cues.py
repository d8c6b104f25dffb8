"""From a clip to a tracker's input: choosing its boxes, and adding the cues to them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Literal

import numpy as np

from hockeymot.checkpoints import Cue
from hockeymot.clip import BoxTable, Clip
from hockeymot.errors import InputError
from hockeymot.rink.homography import camera_motions, rink_positions
from hockeymot.trackers.base import Frame

if TYPE_CHECKING:
    from hockeymot.appearance.encoder import Encoder

Source = Literal["auto", "labels", "file"]


@dataclass(frozen=True, eq=False)
class Observed:
    """A clip as a tracker sees it: boxes that carry their cues, and no identities."""

    clip: Clip
    table: BoxTable
    camera: bool = False

    def frames(self) -> Iterator[Frame]:
        clip = self.clip
        known = self.camera and clip.homographies is not None
        motions = camera_motions(clip.homographies) if known else repeat(None)  # type: ignore[arg-type]
        for index, (found, motion) in enumerate(zip(self.table.by_frame(clip.length), motions, strict=False)):
            yield Frame(found, index / clip.fps, motion)


def box_source(clip: Clip, source: Source) -> Literal["labels", "file"]:
    if source == "auto":
        source = "labels" if clip.detections is None and clip.labels is not None else "file"
    if source == "file" and clip.detections is None:
        raise InputError(f"{clip.name}: no detections at det/det.txt")
    if source == "labels" and clip.labels is None:
        raise InputError(f"{clip.name}: no labels at gt/gt.txt")
    return source


def missing_cues(clip: Clip, *, rink_throughout: bool) -> dict[Cue, str]:
    """The cues that a clip cannot give, and why.

    `rink_throughout` is for a tracker that cannot go without rink positions for part of a clip.
    """
    missing: dict[Cue, str] = {}
    if clip.pictures is None:
        missing["appearance"] = "no frames"
    solved = 0 if clip.homographies is None else np.isfinite(clip.homographies[:, 0, 0]).sum()
    if not solved:
        missing["camera"] = missing["rink"] = "no homography"
    elif rink_throughout and solved < clip.length:
        missing["rink"] = f"no homography for {clip.length - solved} of its {clip.length} frames"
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
