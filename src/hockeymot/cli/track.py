"""`hockeymot track`."""

import mimetypes
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hockeymot.cli.config import Call
from hockeymot.cli.datasets import read_options
from hockeymot.cli.outputs import claim_outputs
from hockeymot.cli.tracking import log_plans, read_request, render
from hockeymot.clip import Clip
from hockeymot.cues import require_pictures
from hockeymot.data.sequences import ReadOptions, read_detection_file, read_sequence, sequences_in
from hockeymot.errors import InputError
from hockeymot.io.files import write_text
from hockeymot.io.mot import write_mot
from hockeymot.io.track_table import format_review, write_track_table
from hockeymot.pipeline import Plan, plan
from hockeymot.rink.homography import rink_positions


@dataclass(frozen=True)
class _Video:
    render: bool | None


def run(call: Call) -> None:
    if not call.inputs:
        raise InputError("give what to track: hockeymot track INPUT... out=DIR")
    request, options = read_request(call), read_options(call)
    if request.source == "auto":
        request = replace(request, source="file")
    clips: dict[str, tuple[Path, Clip]] = {}
    for path in (path for given in call.inputs for path in _clip_paths(given)):
        clip = _read(path, options, with_labels=request.source == "labels")
        if other := clips.get(clip.name.casefold()):
            raise InputError(f"{other[0]} and {path} would both be written as {clip.name}")
        clips[clip.name.casefold()] = path, clip
    plans = [plan(clip, request) for _, clip in clips.values()]
    wanted = call.top(_Video).render
    files = {p: _file_names(p, wanted) for p in plans}
    reads = [path / part for path, _ in clips.values() for part in ("", "gt/gt.txt", "det/det.txt")]
    reads += [options.detections / f"{p.clip.name}.txt" for p in plans if options.detections]
    optional = [p.clip.name + suffix for p in plans for suffix in (".mp4", ".review.csv")]
    out = claim_outputs(call, [name for names in files.values() for name in names], reads, optional)
    log_plans(plans)
    for planned, names in files.items():
        _track(planned, out, names)


def _clip_paths(given: Path) -> list[Path]:
    if not given.exists():
        raise InputError(f"{given}: no such file or folder")
    if given.is_file():
        return [given]
    if not (folders := sequences_in(given)):
        raise InputError(
            f"{given}: no sequence (with seqinfo.ini or det/det.txt) is in this folder"
        )
    return folders


def _read(path: Path, options: ReadOptions, with_labels: bool) -> Clip:
    if path.is_dir():
        return read_sequence(path, options, with_labels=with_labels)
    if (mimetypes.guess_type(path)[0] or "").startswith("video/"):
        raise InputError(f"{path}: there is no detector for videos; give a detection file")
    return read_detection_file(path, options)


def _file_names(planned: Plan, render_video: bool | None) -> list[str]:
    clip = planned.clip
    suffixes = [".txt", ".csv"] + [".review.csv"] * (planned.request.tracker == "offline")
    if clip.pictures is not None if render_video is None else render_video:
        require_pictures(clip)
        suffixes.append(".mp4")
    return [clip.name + suffix for suffix in suffixes]


def _track(planned: Plan, out: Path, names: list[str]) -> None:
    clip, tracker = planned.clip, planned.tracker()
    tracks = planned.track(tracker)
    if clip.homographies is not None:
        tracks = tracks.replace(rink_xy=rink_positions(tracks, clip.homographies))
    write_mot(out / f"{clip.name}.txt", tracks)
    write_track_table(out / f"{clip.name}.csv", tracks, clip.fps)
    if (name := f"{clip.name}.review.csv") in names:
        write_text(out / name, format_review(tracker.doubtful_links))
    if (name := f"{clip.name}.mp4") in names:
        render(out / name, clip, tracks)
    count = len(np.unique(tracks.boxes.track_ids)) if tracks.boxes.track_ids is not None else 0
    print(f"{clip.name}: {count} tracks in {out / clip.name}.txt")
