"""`hockeymot register`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from hockeymot.cli.config import Call
from hockeymot.cli.footage import brief_fingerprint, briefing, open_source
from hockeymot.cli.inputs import input_paths
from hockeymot.cli.season import Checked, Done, Job, Opener, run_season
from hockeymot.clip import BoxTable
from hockeymot.footage.frames import Footage
from hockeymot.footage.sources import VIDEO_SUFFIXES
from hockeymot.io.homographies import write_homographies
from hockeymot.io.pictures import PICTURE_SUFFIXES
from hockeymot.results.tracked import Tracked
from hockeymot.rink.markings import RINKS, RinkName
from hockeymot.survey.results import timeline_of
from hockeymot.survey.run import Brief, survey

_TABLE, _VIDEO = ".homography.csv", ".lines.mp4"


@dataclass(frozen=True)
class _Choices:
    rink: RinkName
    render: bool


def run(call: Call) -> None:
    run_season(call, input_paths(call, VIDEO_SUFFIXES | PICTURE_SUFFIXES), _start)


def _start(call: Call, lone_input: bool) -> Opener:
    choices = call.top(_Choices)
    brief_for = briefing(call, lone_input, RINKS[choices.rink])

    def open_job(path: Path) -> Job:
        brief = brief_for(footage := open_source(call, path))
        suffixes = [_TABLE, *[_VIDEO] * choices.render]
        hashes = footage.fingerprint(), brief_fingerprint(brief)
        work = partial(_register, footage, brief, choices)
        return Job(Checked(footage.name, suffixes, [_VIDEO], *hashes), work)

    return open_job


def _register(footage: Footage, brief: Brief, choices: _Choices, out: Path) -> Done:
    seen, path = survey(footage, brief), out / (footage.name + _TABLE)
    timeline, confidence = timeline_of(seen)
    assert timeline.homographies is not None
    write_homographies(path, timeline.homographies, confidence, timeline.first_frame)
    if choices.render:
        from hockeymot.drawing.overlay import write_annotated

        empty = Tracked(footage.name, timeline, BoxTable.from_frames([]), RINKS[choices.rink])
        write_annotated(out / (footage.name + _VIDEO), footage, empty, lines=True)
    solved = np.isfinite(timeline.homographies[:, 0, 0]).sum()
    advice = "" if solved else "; no rink was recognised, so see `hockeymot landmarks`"
    summary = f"{footage.name}: {solved} of {len(timeline)} frames solved in {path}{advice}"
    return Done(summary, seen.damage)
