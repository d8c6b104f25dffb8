"""Tracking a clip: first a plan, which checks all that can be checked, and then the work."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from hockeymot.checkpoints import Checkpoint, Cue
from hockeymot.clip import BoxTable, Clip
from hockeymot.cues import Source, box_source, choose_cues, observe
from hockeymot.errors import InputError
from hockeymot.runtime import Device
from hockeymot.trackers.base import Tracker
from hockeymot.trackers.loading import TRACKER_CUES, find_weights, make_tracker, require_cues

if TYPE_CHECKING:
    from hockeymot.appearance.encoder import Encoder


@dataclass(frozen=True)
class Request:
    """How the user wants clips tracked. `encoder` is called only if appearance is used."""

    tracker: str
    settings: Any
    checkpoint: Path | None
    cues: Collection[Cue] | None
    source: Source
    device: Device
    encoder: Callable[[], Encoder]


@dataclass(frozen=True, eq=False)
class Plan:
    request: Request
    clip: Clip
    source: Literal["labels", "file"]
    cues: tuple[Cue, ...]
    switched_off: dict[Cue, str]  # and why
    weights: Checkpoint | None

    @property
    def trained_on_clip(self) -> bool:
        trained = self.weights.provenance.training_clips if self.weights else ()
        return self.clip.name.casefold() in map(str.casefold, trained)

    def tracker(self) -> Tracker:
        asked = self.request
        return make_tracker(
            asked.tracker,
            asked.settings,
            self.weights,
            self.cues,
            self.clip.image_size,
            asked.device,
        )

    def track(self, tracker: Tracker) -> BoxTable:
        from tqdm import tqdm

        encoder = self.request.encoder() if "appearance" in self.cues else None
        tracked = tracker.track(observe(self.clip, self.source, self.cues, encoder).frames())
        bar = tqdm(tracked, self.clip.name, self.clip.length, leave=False, unit="frame", delay=1)
        return BoxTable.from_frames(bar)


def plan(clip: Clip, request: Request) -> Plan:
    name, source = request.tracker, box_source(clip, request.source)
    cues, off = choose_cues([clip], name, request.cues)
    if name == "paper" and not request.checkpoint:
        if cues == ("rink",) and "appearance" in off:
            off["rink"], cues = "the shipped weights use it only with appearance", ()
        elif cues == ("appearance",) and request.cues is None:
            # Those weights saw only simulated players, and the boxes-only ones real tracks.
            off["appearance"], cues = "without a homography, only cues=[appearance] turns it on", ()
    weights = find_weights(name, request.checkpoint, cues)
    if weights:
        if name == "paper":
            unasked = {cue: "cues= leaves it out" for cue in TRACKER_CUES[name] if cue not in cues}
            require_cues(weights, unasked | {c: f"{clip.name} has {why}" for c, why in off.items()})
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
    return Plan(request, clip, source, cues, off, weights)
