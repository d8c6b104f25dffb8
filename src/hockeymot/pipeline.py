"""Tracking a clip: first a plan, which checks all that can be checked, and then the work."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hockeymot.checkpoints import Checkpoint
from hockeymot.clip import BoxTable, Clip
from hockeymot.cues import (
    BoxSource,
    Source,
    box_source,
    boxes_of,
    missing_cues,
    observe,
    require_pictures,
    usable_cues,
)
from hockeymot.detections import Cue
from hockeymot.errors import InputError
from hockeymot.io.stored_boxes import StoredBoxes, in_blocks, joined
from hockeymot.progress import progress_bar
from hockeymot.results.tracked import Tracked, stretches_of
from hockeymot.runtime import Device
from hockeymot.trackers.base import DoubtfulLink, Frame, Tracker
from hockeymot.trackers.loading import LEARNED, make_tracker, require_cues

if TYPE_CHECKING:
    from hockeymot.appearance.encoder import Encoder


@dataclass(frozen=True)
class Request:
    """How the user wants clips tracked.

    Attributes:
        weights: gives those that suit some cues, reading a file only once.
        encoder: is called only if appearance is used.
    """

    tracker: str
    settings: Any
    checkpoint: Path | None
    cues: Collection[Cue] | None
    source: Source
    device: Device
    weights: Callable[[tuple[Cue, ...]], Checkpoint | None]
    encoder: Callable[[], Encoder]


@dataclass(frozen=True, eq=False)
class Setup:
    """The cues and weights that a request comes to for one input."""

    request: Request
    source: BoxSource
    cues: tuple[Cue, ...]
    switched_off: dict[Cue, str]  # and why
    weights: Checkpoint | None

    def tracker(self, image_size: tuple[int, int]) -> Tracker:
        asked = self.request
        return make_tracker(
            asked.tracker, asked.settings, self.weights, self.cues, image_size, asked.device
        )

    def encoder(self) -> Encoder | None:
        return self.request.encoder() if "appearance" in self.cues else None


@dataclass(frozen=True, eq=False)
class Plan:
    """A clip whose boxes are at hand, checked and ready to track.

    `stored` takes the place of the clip's own boxes.
    """

    clip: Clip
    setup: Setup
    stored: StoredBoxes | None = None

    def on_disk(self, frames: range) -> Plan:
        """For the boxes of these frames, without holding them in memory."""
        boxes = boxes_of(self.clip, self.setup.source)
        stored = StoredBoxes(map(boxes.within, stretches_of(frames)))
        return Plan(replace(self.clip, labels=None, detections=None), self.setup, stored)

    @property
    def trained_on_clip(self) -> bool:
        weights = self.setup.weights
        trained = weights.provenance.training_clips if weights else ()
        return self.clip.name.casefold() in map(str.casefold, trained)

    def track(self) -> tuple[BoxTable, Sequence[DoubtfulLink]]:
        tracker = self.setup.tracker(self.clip.image_size)
        return joined(list(self.blocks(tracker))), tracker.doubtful_links

    def blocks(self, tracker: Tracker) -> Iterator[BoxTable]:
        """The tracks in order. Cues too are made a stretch at a time, so memory stays flat."""
        clip, setup = self.clip, self.setup
        boxes = self.stored or boxes_of(clip, setup.source)

        def frames(part: range) -> Iterator[Frame]:
            given = replace(clip, detections=boxes.within(part))
            return observe(given, "file", setup.cues, setup.encoder(), part).frames()

        parts = stretches_of(range(1, clip.length + 1))
        tracked = tracker.track(chain.from_iterable(map(frames, parts)))
        return in_blocks(progress_bar(tracked, clip.name, "frame", total=clip.length))


class Outcome(NamedTuple):
    """`damage` says why the tracks end before the input does, if they do."""

    tracked: Tracked
    doubts: Sequence[DoubtfulLink]
    damage: str | None = None


def plan(clip: Clip, request: Request) -> Plan:
    source = box_source(clip, request.source)
    setup = set_up(clip.name, request, source, missing_cues(clip, request.tracker))
    if "appearance" in setup.cues:
        require_pictures(clip)
    return Plan(clip, setup)


def set_up(
    input_name: str, request: Request, source: BoxSource, missing: Mapping[Cue, str]
) -> Setup:
    """`missing` has the cues that the input cannot give, and why."""
    name = request.tracker
    cues, off = usable_cues(name, request.cues, missing)
    if name == "paper" and not request.checkpoint:
        if cues == ("rink",) and "appearance" in off:
            off["rink"], cues = "the shipped weights use it only with appearance", ()
        elif cues == ("appearance",) and request.cues is None:
            # Those weights saw only simulated players, and the boxes-only ones real tracks.
            off["appearance"], cues = "without a homography, only cues=[appearance] turns it on", ()
    weights = request.weights(cues)
    if weights:
        if name == "paper":
            unasked = {cue: "cues= leaves it out" for cue in LEARNED[name] if cue not in cues}
            require_cues(
                weights, unasked | {c: f"{input_name} has {why}" for c, why in off.items()}
            )
        learned = weights.provenance.cues
        off |= {cue: "the weights were trained without it" for cue in cues if cue not in learned}
        cues = tuple(cue for cue in cues if cue in learned)
    if "appearance" in cues:
        identity = request.encoder().identity
        if weights and weights.provenance.encoder not in (None, identity):
            raise InputError(
                f"{weights.path} was trained on another appearance encoder; set "
                "appearance.weights= to that one, train on this one, or set cues=[]"
            )
    return Setup(request, source, cues, off, weights)
