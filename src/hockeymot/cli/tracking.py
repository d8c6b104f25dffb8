"""What `train`, `eval` and `track` share: the tracker's settings, and saying what it is given."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from hockeymot.checkpoints import Cue
from hockeymot.cli.config import Call
from hockeymot.clip import BoxTable, Clip
from hockeymot.cues import Source
from hockeymot.pipeline import Plan, Request
from hockeymot.runtime import Device, resolve_device
from hockeymot.settings import Count
from hockeymot.trackers.loading import tracker_settings

if TYPE_CHECKING:
    from hockeymot.appearance.encoder import Encoder

log = logging.getLogger(__name__)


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

    settings = tracker_settings(name, values)
    return Request(
        name,
        settings,
        choices.checkpoint,
        choices.cues,
        choices.detections,
        choices.device,
        encoder,
    )


def describe_input(
    tracker: str, source: str, cues: Collection[Cue], switched_off: Mapping[Cue, str]
) -> str:
    boxes = "the labelled boxes" if source == "labels" else "detections from file"
    text = f"{boxes}, with {' and '.join(cues) or 'no other cue'}"
    text += "".join(f"; {cue} is off ({why})" for cue, why in switched_off.items())
    if tracker == "paper" and "rink" in switched_off:
        text += "; image positions stand in for rink positions"
    return text


def log_plans(plans: Sequence[Plan]) -> None:
    lines = Counter(
        describe_input(p.request.tracker, p.source, p.cues, p.switched_off) for p in plans
    )
    for line, clips in lines.items():
        log.info("tracker=%s on %d clip(s): %s.", plans[0].request.tracker, clips, line)


def render(path: Path, clip: Clip, tracks: BoxTable) -> None:
    from tqdm import tqdm

    from hockeymot.drawing.overlay import annotate
    from hockeymot.io.video import write_video

    if clip.length:
        pictures = tqdm(annotate(clip, tracks), path.name, clip.length, leave=False, unit="frame")
        write_video(path, pictures, clip.fps)
