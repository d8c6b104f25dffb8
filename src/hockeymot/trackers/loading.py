"""Trackers by name, with the weights that suit the cues at hand."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, overload

from hockeymot.checkpoints import Checkpoint, load_checkpoint
from hockeymot.detections import CUES, Cue
from hockeymot.errors import InputError
from hockeymot.extensions import find_part
from hockeymot.io.weights import SHIPPED
from hockeymot.runtime import Device, resolve_device
from hockeymot.settings import Side, parse
from hockeymot.trackers.base import CausalTracker, Tracker

# The trackers that have weights, and the cues that each can use.
LEARNED: dict[str, tuple[Cue, ...]] = {
    "paper": ("appearance", "rink"),
    "online": CUES,
    "offline": CUES,
}
BUILT_IN = {
    "paper": "hockeymot.trackers.paper:PaperTracker",
    "online": "hockeymot.trackers.online.tracker:OnlineTracker",
    "offline": "hockeymot.trackers.offline.tracker:OfflineTracker",
    "deep_eiou": "hockeymot.trackers.deep_eiou:DeepEiouTracker",
    "deep_sort": "hockeymot.trackers.deep_sort:DeepSort",
    "sort": "hockeymot.trackers.peers:Sort",
    "bytetrack": "hockeymot.trackers.peers:ByteTrack",
    "botsort": "hockeymot.trackers.peers:BotSort",
}
_PAPER_WEIGHTS = {
    (): "paper_boxes",
    ("appearance",): "paper_appearance_image",
    ("appearance", "rink"): "paper_appearance_rink",
}


@dataclass(frozen=True)
class _Arguments:
    image_size: tuple[Side, Side]
    cues: tuple[Cue, ...] | None


@overload
def load_tracker(
    name: Literal["online", "deep_eiou", "paper"] = ...,
    *,
    image_size: tuple[int, int],
    **options: Any,
) -> CausalTracker: ...
@overload
def load_tracker(name: str, *, image_size: tuple[int, int], **options: Any) -> Tracker: ...
def load_tracker(
    name: str = "online",
    *,
    image_size: tuple[int, int],
    checkpoint: str | Path | None = None,
    cues: Collection[Cue] | None = None,
    device: Device = "auto",
    **settings: Any,
) -> Tracker:
    """A new tracker, with ids of its own.

    Args:
        name: "online", "offline", "paper", "deep_eiou", a baseline, or one that a package adds.
        image_size: (width, height) of the pictures that the boxes are in.
        checkpoint: weights that `hockeymot train` wrote, in place of the shipped ones.
        cues: which of "appearance", "camera" and "rink" to use. By default, whichever a frame
            brings; but `paper` cannot change cues within a clip, and defaults to none.
        device: where `paper` runs its network. The others are fastest on the CPU.
        settings: any of those in `configs/tracker/<name>.yaml`.
    """
    plain = {"image_size": [int(side) for side in image_size], "cues": cues and list(cues)}
    given = parse(_Arguments, plain)
    weights = find_weights(name, None if checkpoint is None else Path(checkpoint), given.cues or ())
    if name == "paper" and weights and given.cues is not None:
        require_cues(
            weights, dict.fromkeys(set(CUES) - set(given.cues), "it is not among the cues")
        )
    usable = weights.provenance.cues if weights else tracker_cues(name)
    used = [cue for cue in usable if given.cues is None or cue in given.cues]
    return make_tracker(
        name, tracker_settings(name, settings), weights, used, given.image_size, device
    )


def _tracker_class(name: str) -> Any:
    return find_part("trackers", name, BUILT_IN)


def tracker_cues(name: str) -> tuple[Cue, ...]:
    """Those that the named tracker can use."""
    return LEARNED.get(name) or _tracker_class(name).cues


def find_weights(name: str, path: Path | None, cues: Collection[Cue]) -> Checkpoint | None:
    if name not in LEARNED:
        if path:
            raise InputError(f"tracker={name} has no weights, so it takes no checkpoint")
        return None
    if path:
        return load_checkpoint(path, name)
    usable = tuple(cue for cue in LEARNED[name] if cue in cues)
    shipped = _PAPER_WEIGHTS.get(usable) if name == "paper" else name
    if shipped is None:
        raise InputError("no weights are shipped for tracker=paper with cues=[rink]; train some")
    return load_checkpoint(SHIPPED / f"{shipped}.safetensors", name)


def require_cues(weights: Checkpoint, missing: Mapping[Cue, str]) -> None:
    """`paper`'s network cannot run without a cue that it was trained with."""
    for cue in weights.provenance.cues:
        if cue in missing:
            raise InputError(f"{weights.path} needs the {cue} cue, but {missing[cue]}")


def tracker_settings(name: str, values: Mapping[str, Any]) -> Any:
    """The checked settings of the named tracker."""
    return parse(_tracker_class(name).Settings, values, "tracker")


def make_tracker(
    name: str,
    settings: Any,
    weights: Checkpoint | None,
    cues: Collection[Cue],
    image_size: tuple[int, int],
    device: Device,
) -> Tracker:
    if name == "paper" or device != "auto":  # looking for a GPU can take seconds
        device = resolve_device(device)
    if weights is None:
        return _tracker_class(name)(settings, image_size, cues)
    if name == "paper":
        from hockeymot.trackers.paper import PaperTracker

        return PaperTracker.from_checkpoint(weights, settings, image_size, device)
    if name == "online":
        from hockeymot.trackers.online.tracker import OnlineTracker, load_online_network

        return OnlineTracker(load_online_network(weights), settings, image_size, cues)
    from hockeymot.trackers.offline.tracker import OfflineTracker, load_offline_networks

    return OfflineTracker(load_offline_networks(weights), settings, image_size, cues)
