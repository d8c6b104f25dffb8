"""`hockeymot track`."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hockeymot.cli.config import Call
from hockeymot.cli.datasets import read_options
from hockeymot.cli.inputs import for_each, open_inputs, read_span_s, refuse_damage
from hockeymot.cli.outputs import claim_outputs
from hockeymot.cli.tracking import as_tracked, backdrop, log_setups, read_request
from hockeymot.clip import Clip
from hockeymot.corrections import Corrections, apply_corrections
from hockeymot.cues import require_pictures
from hockeymot.data.sequences import ReadOptions, read_detection_file, read_sequence
from hockeymot.errors import InputError
from hockeymot.footage.frames import Footage
from hockeymot.footage.sources import VIDEO_SUFFIXES, clip_footage, is_footage
from hockeymot.io.corrections import read_corrections
from hockeymot.io.files import write_text
from hockeymot.io.mot import write_mot
from hockeymot.io.summary_table import write_summary
from hockeymot.io.track_table import format_review, write_track_table
from hockeymot.pipeline import Outcome, Plan, Request, Setup, plan
from hockeymot.rink.markings import RINKS, Rink, RinkName

log = logging.getLogger(__name__)

_TABLES = (".txt", ".csv", ".summary.csv")
_REVIEW, _HEAT, _VIDEO = ".review.csv", ".heat.png", ".mp4"


@dataclass(frozen=True)
class _Choices:
    rink: RinkName
    render: bool | None
    lines: bool
    corrections: Path | None


class _Job(NamedTuple):
    """One input, checked and ready. `footage` is what to draw on, if a video is wanted."""

    name: str
    setup: Setup
    run: Callable[[], Outcome]
    footage: Footage | None
    on_rink: bool

    def file_names(self) -> list[str]:
        suffixes = [*_TABLES, *[_REVIEW] * (self.setup.request.tracker == "offline")]
        suffixes += [_HEAT] * self.on_rink + [_VIDEO] * (self.footage is not None)
        return [self.name + suffix for suffix in suffixes]


def run(call: Call) -> None:
    choices, request, options = call.top(_Choices), read_request(call), read_options(call)
    inputs = open_inputs(call, partial(_open, call, request, options), VIDEO_SUFFIXES)
    corrections = read_corrections(choices.corrections) if choices.corrections else None
    if corrections and len(inputs) > 1:
        raise InputError("corrections= belongs to one input, but several are given")
    jobs = _jobs(call, inputs, request, options, choices)
    reads = [path / part for path in inputs for part in ("", "gt/gt.txt", "det/det.txt")]
    reads += [options.detections / f"{job.name}.txt" for job in jobs if options.detections]
    names = [name for job in jobs for name in job.file_names()]
    optional = [job.name + suffix for job in jobs for suffix in (_REVIEW, _HEAT, _VIDEO)]
    out = claim_outputs(call, names, reads, optional)
    log_setups([job.setup for job in jobs])
    for_each(jobs, partial(_track, out, corrections, choices.lines))


def _open(call: Call, request: Request, options: ReadOptions, path: Path) -> Clip | Footage:
    """A clip if it has the boxes to track, and footage if they must be found."""
    if is_footage(path):
        if request.source == "labels" or (request.source == "file" and not options.detections):
            raise InputError(f"{path} has no {request.source}; give its boxes as detector=FILE")
        from hockeymot.cli.footage import open_source

        return open_source(call, path)
    if path.is_dir():
        clip = read_sequence(path, options, with_labels=request.source == "labels")
    else:
        clip = read_detection_file(path, options)
    undetected = request.source == "auto" and clip.detections is None and clip.pictures
    return clip_footage(clip) if undetected or request.source == "detector" else clip


def _jobs(
    call: Call,
    inputs: dict[Path, Clip | Footage],
    request: Request,
    options: ReadOptions,
    choices: _Choices,
) -> list[_Job]:
    rink, jobs = RINKS[choices.rink], []
    for clip in (one for one in inputs.values() if isinstance(one, Clip)):
        if call.settings["landmarks"]:
            raise InputError(f"{clip.name}: landmarks= needs detections=detector")
        drawn = clip.pictures is not None if choices.render is None else choices.render
        if drawn:
            require_pictures(clip)
        frames = _frames_between(clip, *read_span_s(call))
        planned = plan(_with_boxes_in(clip, frames), request)
        footage = backdrop(clip) if drawn and clip.length else None
        work = partial(_track_clip, planned, frames, rink)
        jobs.append(_Job(clip.name, planned.setup, work, footage, clip.homographies is not None))
    if sources := {path: one for path, one in inputs.items() if not isinstance(one, Clip)}:
        from hockeymot.cli.footage import footage_jobs  # loads OpenCV and the networks' code

        for job in footage_jobs(call, sources, request, options, rink):
            footage = None if choices.render is False else job.footage
            jobs.append(_Job(job.footage.name, job.setup, job.run, footage, True))
    return jobs


def _frames_between(clip: Clip, start_s: float, end_s: float) -> range:
    frames = clip.frames_between(start_s, end_s)
    if start_s and not frames:
        raise InputError(f"{clip.name} is {clip.length / clip.fps:.1f} s long; check start=")
    return frames


def _with_boxes_in(clip: Clip, frames: range) -> Clip:
    labels, found = (t and t.within(frames) for t in (clip.labels, clip.detections))
    return replace(clip, labels=labels, detections=found)


def _track_clip(planned: Plan, frames: range, rink: Rink) -> Outcome:
    tracks, doubts = planned.track()
    tracked = as_tracked(planned.clip, tracks.within(frames), rink)
    return Outcome(replace(tracked, timeline=tracked.timeline.part(frames)), doubts)


def _track(out: Path, corrections: Corrections | None, lines: bool, job: _Job) -> None:
    tracked, doubts, damage = job.run()
    if corrections:
        tracked = apply_corrections(tracked, corrections)
        log.info("%s: made %d correction(s).", job.name, len(corrections.rows))
    wanted = {name.removeprefix(job.name): out / name for name in job.file_names()}
    write_mot(wanted[".txt"], tracked.tracks)
    write_track_table(wanted[".csv"], tracked)
    write_summary(wanted[".summary.csv"], tracked)
    if _REVIEW in wanted:
        write_text(wanted[_REVIEW], format_review(doubts))
    if _HEAT in wanted:
        from hockeymot.drawing.heat_maps import write_heat_maps

        write_heat_maps(wanted[_HEAT], tracked)
    if job.footage:
        from hockeymot.drawing.overlay import write_annotated

        write_annotated(wanted[_VIDEO], job.footage, tracked, lines)
    elif corrections and (earlier := out / (job.name + _VIDEO)).exists():
        log.info("%s is from an earlier run; render=true applies the corrections to it.", earlier)
    ids = tracked.tracks.boxes.track_ids
    print(f"{job.name}: {0 if ids is None else len(np.unique(ids))} tracks in {wanted['.txt']}")
    refuse_damage(job.name, damage)
