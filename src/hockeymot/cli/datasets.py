"""The `data` settings as clips."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from hockeymot.cli.config import Call
from hockeymot.cli.tracking import read_request
from hockeymot.clip import Clip
from hockeymot.data.identities import Ids
from hockeymot.data.mhptd import load_mhptd
from hockeymot.data.mot import MissingSplit, load_mot
from hockeymot.data.sequences import ReadOptions, sequences_in
from hockeymot.data.sim import SimulatedData, load_sim
from hockeymot.errors import InputError
from hockeymot.settings import parse

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Counting:
    ids: Ids


def read_options(call: Call) -> ReadOptions:
    given = {name: call.settings[name] for name in ("fps", "image_size", "format")}
    folders = {name: call.settings["data"][name] for name in ("homographies", "detections")}
    options = parse(ReadOptions, given | folders)
    for name in folders:
        if (folder := getattr(options, name)) and not folder.is_dir():
            raise InputError(f"data.{name}={folder}: no such folder")
    return options


def load_clips(call: Call, usual_split: str) -> list[Clip]:
    """The split that `data.split` names, or else the command's usual one."""
    data = call.settings["data"]
    try:
        return load_split(call, data["split"] or usual_split)
    except MissingSplit:
        if data["name"] != "mot" or data["split"] or not sequences_in(_root(call)):
            raise
    return load_mot(_root(call), None, call.top(_Counting).ids, read_options(call))


def validation_clips(call: Call) -> list[Clip]:
    split = call.settings["data"]["val_split"]
    try:
        return load_split(call, split) if split else []
    except MissingSplit:
        if "data.val_split" in call.overrides:
            raise
    log.info("There is no validation split, so the last weights will count as the best.")
    return []


def load_split(call: Call, split: str) -> list[Clip]:
    data, ids = call.settings["data"], call.top(_Counting).ids
    if data["name"] == "sim":
        own = {k: v for k, v in data.items() if k not in ("name", "split", "val_split")}
        own |= {k: call.settings[k] for k in ("fps", "image_size") if call.settings.get(k)}
        return load_sim(parse(SimulatedData, own, "data"), split, ids)
    load = load_mhptd if data["name"] == "mhptd" else load_mot
    return load(_root(call), split, ids, read_options(call))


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
