"""What `track`, `detect` and `register` share when they work from pixels."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hockeymot.cli.config import Call
from hockeymot.cli.inputs import read_span_s
from hockeymot.clip import BoxTable
from hockeymot.cues import BoxSource
from hockeymot.data.sequences import ReadOptions, read_sequence
from hockeymot.detection.detector import Detector, load_detector
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.footage.frames import Footage
from hockeymot.footage.sources import clip_footage, open_footage
from hockeymot.io.file_format import FileFormat
from hockeymot.io.homographies import read_homographies
from hockeymot.io.mot import MotReader
from hockeymot.pipeline import Request, set_up
from hockeymot.rink.evidence import RinkReader
from hockeymot.rink.landmarks import read_landmarks
from hockeymot.rink.markings import Rink
from hockeymot.rink.registration import WEIGHTS
from hockeymot.runtime import Device
from hockeymot.settings import Fps, parse
from hockeymot.survey.job import FootageJob
from hockeymot.survey.run import Brief

log = logging.getLogger(__name__)

_BOX_SUFFIXES = (".txt", ".csv", ".tsv")
# The tracker expects spectators among its boxes, and here they are gone before it starts.
_REPORT_ON_ICE_ABOVE = 0.25


@dataclass(frozen=True)
class _Detection:
    detector: str
    device: Device


@dataclass(frozen=True)
class _Analysis:
    analysis_fps: Fps | None
    landmarks: Path | None = None
    rink_weights: Path | None = None


def open_source(call: Call, path: Path) -> Footage:
    """A sequence takes the user's `fps` and `image_size`; a video or still has its own."""
    if not path.is_dir():
        if call.settings["fps"] or call.settings["image_size"]:
            log.info(
                "%s has its own frame rate and size, so fps= and image_size= do not apply.", path
            )
        return open_footage(path)
    given = {name: call.settings[name] for name in ("fps", "image_size", "format")}
    return clip_footage(read_sequence(path, parse(ReadOptions, given), with_labels=False))


def read_people(call: Call, sources: Sequence[Footage]) -> list[Detector | BoxTable]:
    """For each source, the detector, or the boxes of the file that `detector` names."""
    return list(map(_people_finder(call, len(sources) <= 1), sources))


def _people_finder(call: Call, lone_input: bool) -> Callable[[Footage], Detector | BoxTable]:
    choice = call.top(_Detection)
    if not choice.detector.lower().endswith(_BOX_SUFFIXES):
        detector = load_detector(choice.detector, choice.device)
        return lambda _: detector
    if not lone_input:
        raise InputError("a file of boxes serves one input; for more, give data.detections=DIR")
    return partial(_read_boxes, call, Path(choice.detector).expanduser())


def _read_boxes(call: Call, path: Path, footage: Footage) -> BoxTable:
    return MotReader(footage.image_size, None, call.group(FileFormat, "format")).detections(path)


def briefing(
    call: Call, lone_input: bool, rink: Rink | None, boxes_folder: Path | None = None
) -> Callable[[Footage], Brief]:
    """Checks the settings, and gives what makes each source's brief, without an encoder."""
    analysis, anchors = call.top(_Analysis), {}
    if analysis.landmarks and rink:
        if not lone_input:
            raise InputError("landmarks= belongs to one input, but several are given")
        anchors = read_landmarks(analysis.landmarks, rink)
    step_s = 1 / analysis.analysis_fps if analysis.analysis_fps else 0.0
    span_s, device = read_span_s(call), call.top(_Detection).device
    people: Callable[[Footage], Detector | BoxTable] = (
        (lambda one: _read_boxes(call, boxes_folder / f"{one.name}.txt", one))
        if boxes_folder
        else _people_finder(call, lone_input)
    )
    return lambda one: Brief(
        people(one), None, rink, step_s, *span_s, anchors, device, analysis.rink_weights
    )


def brief_fingerprint(brief: Brief) -> str:
    """Of the boxes, weights and landmarks that it takes from files."""
    rink = RinkReader(brief.rink_weights or WEIGHTS, brief.device).identity if brief.rink else ""
    return fingerprint(brief.given_fingerprint(), rink)


def footage_job(
    call: Call, path: Path, footage: Footage, brief: Brief, request: Request, options: ReadOptions
) -> FootageJob:
    if request.tracker == "offline" and "tracker.report_above" not in call.overrides:
        settings = replace(request.settings, report_above=_REPORT_ON_ICE_ABOVE)
        request = replace(request, settings=settings)
    source: BoxSource = "file" if isinstance(brief.people, BoxTable) else "detector"
    setup, rink = set_up(footage.name, request, source, {}), brief.rink
    assert rink is not None
    given = None if brief.anchors else _homography_file(path, footage.name, options)
    brief = replace(brief, encoder=setup.encoder(), rink=None if given else rink)
    return FootageJob(footage, brief, setup, rink, given)


def _homography_file(source: Path, name: str, options: ReadOptions) -> Path | None:
    path = source / "homography.csv"
    if options.homographies:
        path = options.homographies / f"{name}.homography.csv"
    elif not path.exists():
        return None
    read_homographies(path, 0, may_outlast=True)  # so that a fault shows before the long work
    return path
