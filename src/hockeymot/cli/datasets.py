"""The `data` settings as clips."""

import logging
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hockeymot.cli.config import Call
from hockeymot.cli.tracking import read_request
from hockeymot.clip import Clip
from hockeymot.data.identities import Ids, count_ids
from hockeymot.data.mhptd import load_mhptd
from hockeymot.data.mot import MissingSplit, MotLayout, read_labelled
from hockeymot.data.sequences import ReadOptions
from hockeymot.errors import InputError
from hockeymot.extensions import find_part
from hockeymot.files import fingerprint
from hockeymot.rink.homography import bridged
from hockeymot.settings import NonNegative, parse
from hockeymot.simulation.dataset import SimulatedData, load_sim

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Counting:
    ids: Ids


@dataclass(frozen=True)
class _Registration:
    homography_gap_s: NonNegative = 0
    homography_error_m: NonNegative = 0
    homography_error_memory_s: NonNegative = 0


def read_options(call: Call) -> ReadOptions:
    given = {name: call.settings[name] for name in ("fps", "image_size", "format")}
    folders = {name: call.settings["data"][name] for name in ("homographies", "detections")}
    options = parse(ReadOptions, given | folders)
    for name in folders:
        if (folder := getattr(options, name)) and not folder.is_dir():
            raise InputError(f"data.{name}={folder}: no such folder")
    return options


def mot_layout(call: Call) -> MotLayout:
    aside = (call.settings["data"][name] or () for name in ("held_out", "validate_on"))
    return MotLayout(_root(call), call.top(_Counting).ids, *(tuple(map(str, n)) for n in aside))


def has_labelled_split(call: Call, split: str | None) -> bool:
    if call.settings["data"]["name"] != "mot" or not split:
        return bool(split)
    try:
        return all((folder / "gt/gt.txt").exists() for folder in mot_layout(call).folders(split))
    except MissingSplit:
        return False


def load_clips(call: Call, usual_split: str) -> list[Clip]:
    """The split that `data.split` names, or else the command's usual one."""
    named = call.settings["data"].get("split")
    try:
        return load_split(call, named or usual_split)
    except MissingSplit:
        if named or call.settings["data"]["name"] != "mot" or not mot_layout(call).folders(None):
            raise
    return load_split(call, None)


def validation_clips(call: Call) -> list[Clip]:
    split = call.settings["data"].get("val_split")
    if str(split).lower() == "test":
        raise InputError("data.val_split=test: choices made on the test clips flatter their scores")
    try:
        return load_split(call, split) if split else []
    except MissingSplit:
        if "data.val_split" in call.overrides:
            raise
    return []


def load_split(call: Call, split: str | None) -> list[Clip]:
    """With no split, the clips that lie directly in a `mot` dataset's root."""
    data, ids = call.settings["data"], call.top(_Counting).ids
    own = {k: v for k, v in data.items() if k not in ("name", "split", "val_split")}
    if data["name"] == "mot":
        clips = read_labelled(mot_layout(call).folders(split), ids, read_options(call))
    elif data["name"] == "mhptd":
        clips = load_mhptd(_root(call), str(split), ids, read_options(call))
    elif data["name"] == "sim":
        own |= {k: call.settings[k] for k in ("fps", "image_size") if call.settings.get(k)}
        clips = load_sim(parse(SimulatedData, own, "data"), str(split), ids)
    else:
        added = find_part("datasets", data["name"], {})(split, **own)
        clips = [replace(clip, labels=count_ids(clip.labels, ids)) for clip in added]
    return [_registered(clip, call.top(_Registration)) for clip in clips]


def _registered(clip: Clip, wanted: _Registration) -> Clip:
    if wanted.homography_gap_s and clip.homographies is not None:
        reach_frames = wanted.homography_gap_s * clip.fps
        clip = replace(clip, homographies=bridged(clip.homographies, reach_frames))
    if not wanted.homography_error_m:
        return clip
    if clip.homographies is None:
        raise InputError(f"homography_error_m needs homographies, and {clip.name} has none")
    from hockeymot.simulation.registration import misregistered

    rng = np.random.default_rng(zlib.crc32(clip.name.encode()))
    wrong = misregistered(clip, wanted.homography_error_m, wanted.homography_error_memory_s, rng)
    return replace(clip, homographies=wrong)


def data_fingerprint(clips: Iterable[Clip], with_pictures: bool) -> str:
    return fingerprint(*(clip.fingerprint(with_pictures) for clip in clips))


def with_detections(call: Call, clips: list[Clip]) -> list[Clip]:
    """The clips, with the detector's boxes in every frame if `detections` asks for them."""
    if read_request(call).source != "detector":
        return clips
    from hockeymot.cli.footage import read_people
    from hockeymot.footage.sources import clip_footage
    from hockeymot.survey.results import detections_of
    from hockeymot.survey.run import Brief, survey

    sources, device = list(map(clip_footage, clips)), read_request(call).device
    briefs = [
        Brief(people, None, None, 0.0, device=device) for people in read_people(call, sources)
    ]
    detected = []
    for clip, seen in zip(clips, map(survey, sources, briefs), strict=True):
        if seen.damage:
            raise InputError(f"{clip.name}: {seen.damage}")
        detected.append(replace(clip, detections=detections_of(seen)))
    return detected


def _root(call: Call) -> Path:
    if call.settings["data"]["root"] is None:
        raise InputError("data=mot needs data.root=DIR")
    root = Path(call.settings["data"]["root"]).expanduser()
    if not root.is_dir():
        fetch = "; `hockeymot download` fetches the labels" * (
            call.settings["data"]["name"] == "mhptd"
        )
        raise InputError(f"data.root={root}: no such folder{fetch}")
    return root
