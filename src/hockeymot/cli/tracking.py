"""What `train`, `eval` and `track` share: the tracker's settings, and saying what it is given."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from hockeymot.cli.config import Call
from hockeymot.clip import BoxTable, Clip
from hockeymot.cues import Source
from hockeymot.detections import Cue
from hockeymot.errors import InputError
from hockeymot.footage.frames import Footage
from hockeymot.footage.sources import clip_footage
from hockeymot.pipeline import Request, Setup
from hockeymot.results.tracked import Timeline, Tracked
from hockeymot.rink.homography import rink_positions
from hockeymot.rink.markings import NHL
from hockeymot.runtime import Device, resolve_device
from hockeymot.settings import Count
from hockeymot.trackers.loading import find_weights, tracker_settings

if TYPE_CHECKING:
    from hockeymot.appearance.encoder import Encoder

log = logging.getLogger(__name__)

_BOXES = {
    "labels": "the labelled boxes",
    "file": "detections from file",
    "detector": "the detector's boxes",
}


@dataclass(frozen=True)
class _Choices:
    cues: tuple[Cue, ...] | None
    detections: Source
    device: Device
    checkpoint: Path | None = None


@dataclass(frozen=True)
class _Appearance:
    weights: str
    batch_size: Count | None


def read_request(call: Call) -> Request:
    choices, appearance = call.top(_Choices), call.group(_Appearance, "appearance")
    if choices.device == "cuda":
        resolve_device(choices.device)
    values = dict(call.settings["tracker"])
    name = values.pop("name")

    @cache
    def encoder() -> Encoder:
        from hockeymot.appearance.encoder import load_encoder

        return load_encoder(appearance.weights, choices.device, appearance.batch_size)

    source = choices.detections
    if source == "auto" and "detector" in call.overrides:
        source = "detector"
    if source == "detector" and call.settings["data"].get("detections"):
        raise InputError("give either data.detections=DIR or a detector, not both")
    settings = tracker_settings(name, values)
    return Request(
        name,
        settings,
        choices.checkpoint,
        choices.cues,
        source,
        choices.device,
        cache(partial(find_weights, name, choices.checkpoint)),
        encoder,
    )


def describe_input(
    tracker: str, source: str, cues: Collection[Cue], switched_off: Mapping[Cue, str]
) -> str:
    text = f"{_BOXES[source]}, with {' and '.join(cues) or 'no other cue'}"
    text += "".join(f"; {cue} is off ({why})" for cue, why in switched_off.items())
    if tracker == "paper" and "rink" in switched_off:
        text += "; image positions stand in for rink positions"
    return text


def log_setups(setups: Sequence[Setup]) -> None:
    lines = Counter(
        describe_input(s.request.tracker, s.source, s.cues, s.switched_off) for s in setups
    )
    for line, clips in lines.items():
        log.info("tracker=%s on %d clip(s): %s.", setups[0].request.tracker, clips, line)


def as_tracked(clip: Clip, tracks: BoxTable) -> Tracked[BoxTable]:
    timeline = Timeline.steady(clip.length, clip.fps, clip.homographies)
    return Tracked(clip.name, timeline, placed(clip, tracks), NHL)


def placed(clip: Clip, tracks: BoxTable) -> BoxTable:
    """With rink positions, if the clip has homographies."""
    if clip.homographies is None:
        return tracks
    return tracks.replace(rink_xy=rink_positions(tracks, clip.homographies))


def backdrop(clip: Clip) -> Footage:
    """What to draw a clip's tracks on: its pictures, or plain ones."""
    from hockeymot.drawing.overlay import Backdrop

    return clip_footage(replace(clip, pictures=clip.pictures or Backdrop(clip.image_size)))
