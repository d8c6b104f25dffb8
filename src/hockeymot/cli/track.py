"""`hockeymot track`."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hockeymot.cli.config import Call
from hockeymot.cli.datasets import read_options
from hockeymot.cli.inputs import input_paths, read_span_s
from hockeymot.cli.season import Checked, Done, Job, run_season
from hockeymot.cli.tracking import backdrop, describe_input, placed, read_request
from hockeymot.clip import Clip
from hockeymot.cues import require_pictures
from hockeymot.data.sequences import read_detection_file, read_sequence
from hockeymot.errors import InputError
from hockeymot.files import fingerprint, write_text
from hockeymot.footage.frames import Footage
from hockeymot.footage.sources import VIDEO_SUFFIXES, clip_footage, is_footage
from hockeymot.io.mot import write_mot
from hockeymot.io.stored_boxes import StoredBoxes
from hockeymot.pipeline import Outcome, Plan, Setup, plan
from hockeymot.results.corrections import apply_corrections
from hockeymot.results.corrections_file import read_corrections
from hockeymot.results.cvat import write_cvat
from hockeymot.results.summary_table import write_summary
from hockeymot.results.track_table import format_review, write_track_table
from hockeymot.results.tracked import Timeline, Tracked
from hockeymot.rink.markings import RINKS, Rink, RinkName

if TYPE_CHECKING:
    from hockeymot.survey.run import Brief

log = logging.getLogger(__name__)

_TABLES = (".txt", ".csv", ".summary.csv")
_OPTIONAL = _REVIEW, _HEAT, _CVAT, _VIDEO = ".review.csv", ".heat.png", ".cvat.zip", ".mp4"


@dataclass(frozen=True)
class _Choices:
    rink: RinkName
    render: bool | None
    lines: bool
    cvat: bool
    corrections: Path | None


class _Input(NamedTuple):
    """One that is checked and ready.

    Attributes:
        content, tools: hashes of its data, and of what its pixels are analysed with.
        footage: what to draw on, if a video is wanted.
    """

    name: str
    content: str
    tools: str
    setup: Setup
    track: Callable[[], Outcome]
    footage: Footage | None
    on_rink: bool


def run(call: Call) -> None:
    run_season(call, input_paths(call, VIDEO_SUFFIXES, [".txt"]), _Tracking)


class _Tracking:
    """The settings, checked. Calling it opens one input."""

    def __init__(self, call: Call, lone_input: bool) -> None:
        self._call, self._lone_input = call, lone_input
        self._choices, self._request = call.top(_Choices), read_request(call)
        self._options, self._span_s = read_options(call), read_span_s(call)
        path = self._choices.corrections
        self._corrections = read_corrections(path) if path else None
        if path and not lone_input:
            raise InputError("corrections= belongs to one input, but several are given")

    def __call__(self, path: Path) -> Job:
        source = self._open(path)
        one = self._of_boxes(source) if isinstance(source, Clip) else self._of_pixels(path, source)
        setup, tracker = one.setup, self._request.tracker
        wanted = (tracker == "offline", one.on_rink, self._choices.cvat, one.footage is not None)
        suffixes = [*_TABLES, *(end for end, on in zip(_OPTIONAL, wanted, strict=True) if on)]
        method = describe_input(tracker, setup.source, setup.cues, setup.switched_off)
        encoder, corrections = setup.encoder(), self._corrections and self._corrections.rows
        tools = fingerprint(
            one.tools,
            setup.weights.path if setup.weights else "",
            encoder.identity if encoder else "",
            repr((method, setup.request.settings, corrections)),
        )
        method = f"tracker={tracker} on {method}"
        checked = Checked(one.name, suffixes, _OPTIONAL, one.content, tools, method)
        return Job(checked, partial(self._track, one, suffixes))

    def _open(self, path: Path) -> Clip | Footage:
        """A clip if it has the boxes to track, and footage if they must be found."""
        source, options = self._request.source, self._options
        if is_footage(path):
            if source == "labels" or (source == "file" and not options.detections):
                raise InputError(f"{path} has no {source}; give its boxes as detector=FILE")
            from hockeymot.cli.footage import open_source  # loads OpenCV and the networks' code

            return open_source(self._call, path)
        if path.is_dir():
            clip = read_sequence(path, options, with_labels=source == "labels")
        else:
            clip = read_detection_file(path, options)
        undetected = source == "auto" and clip.detections is None and clip.pictures
        return clip_footage(clip) if undetected or source == "detector" else clip

    def _of_boxes(self, clip: Clip) -> _Input:
        if self._call.settings["landmarks"]:
            raise InputError(f"{clip.name}: landmarks= needs detections=detector")
        drawn = clip.pictures is not None if self._choices.render is None else self._choices.render
        if drawn:
            require_pictures(clip)
        frames = clip.frames_between(*self._span_s)
        if self._span_s[0] and not frames:
            raise InputError(f"{clip.name} is {clip.length / clip.fps:.1f} s long; check start=")
        planned = plan(clip, self._request).on_disk(frames)
        seen = drawn or "appearance" in planned.setup.cues
        return _Input(
            clip.name,
            clip.fingerprint(with_pictures=False),
            clip.pictures.fingerprint() if clip.pictures and seen else "",
            planned.setup,
            partial(_track_clip, planned, frames, RINKS[self._choices.rink]),
            backdrop(planned.clip) if drawn and clip.length else None,
            on_rink=clip.homographies is not None,
        )

    @cached_property
    def _brief_for(self) -> Callable[[Footage], Brief]:
        from hockeymot.cli.footage import briefing

        rink = RINKS[self._choices.rink]
        return briefing(self._call, self._lone_input, rink, self._options.detections)

    def _of_pixels(self, path: Path, footage: Footage) -> _Input:
        from hockeymot.cli.footage import brief_fingerprint, footage_job

        brief = self._brief_for(footage)
        job = footage_job(self._call, path, footage, brief, self._request, self._options)
        tools = fingerprint(brief_fingerprint(job.brief), job.homographies or "")
        drawn = None if self._choices.render is False else footage
        return _Input(footage.name, footage.fingerprint(), tools, job.setup, job.run, drawn, True)

    def _track(self, one: _Input, suffixes: list[str], out: Path) -> Done:
        tracked, doubts, damage = one.track()
        if self._corrections:
            whole = tracked.in_memory(tracked.timeline.frames)
            tracked = apply_corrections(whole, self._corrections)
            log.info("%s: made %d correction(s).", one.name, len(self._corrections.rows))
        paths = {suffix: out / (one.name + suffix) for suffix in (*_TABLES, *_OPTIONAL)}
        write_mot(paths[".txt"], tracked.blocks())
        write_track_table(paths[".csv"], tracked)
        count = write_summary(paths[".summary.csv"], tracked)
        if _REVIEW in suffixes:
            write_text(paths[_REVIEW], format_review(doubts))
        if _CVAT in suffixes:
            write_cvat(paths[_CVAT], tracked.blocks())
        if _HEAT in suffixes:
            from hockeymot.drawing.heat_maps import write_heat_maps

            write_heat_maps(paths[_HEAT], tracked)
        if one.footage:
            from hockeymot.drawing.overlay import write_annotated

            write_annotated(paths[_VIDEO], one.footage, tracked, self._choices.lines)
        for suffix in _OPTIONAL:
            if suffix not in suffixes and paths[suffix].exists():
                log.info("%s is not from this run, and is left as it was.", paths[suffix])
        return Done(f"{one.name}: {count} tracks in {paths['.txt']}", damage)


def _track_clip(planned: Plan, frames: range, rink: Rink) -> Outcome:
    clip, tracker = planned.clip, planned.setup.tracker(planned.clip.image_size)
    tracks = StoredBoxes(placed(clip, block.within(frames)) for block in planned.blocks(tracker))
    timeline = Timeline.steady(clip.length, clip.fps, clip.homographies).part(frames)
    return Outcome(Tracked(clip.name, timeline, tracks, rink), tracker.doubtful_links)
