"""`hockeymot detect`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hockeymot.cli.config import Call
from hockeymot.cli.footage import brief_fingerprint, briefing, open_source
from hockeymot.cli.inputs import input_paths
from hockeymot.cli.season import Checked, Done, Job, Opener, run_season
from hockeymot.footage.frames import Footage
from hockeymot.footage.sources import VIDEO_SUFFIXES
from hockeymot.io.mot import write_mot
from hockeymot.io.pictures import PICTURE_SUFFIXES
from hockeymot.settings import Share
from hockeymot.survey.results import detection_blocks
from hockeymot.survey.run import Brief, survey


@dataclass(frozen=True)
class _Kept:
    least_score: Share


def run(call: Call) -> None:
    run_season(call, input_paths(call, VIDEO_SUFFIXES | PICTURE_SUFFIXES), _start)


def _start(call: Call, lone_input: bool) -> Opener:
    least_score, brief_for = call.top(_Kept).least_score, briefing(call, lone_input, None)

    def open_job(path: Path) -> Job:
        brief = brief_for(footage := open_source(call, path))
        hashes = footage.fingerprint(), brief_fingerprint(brief)
        work = partial(_detect, footage, brief, least_score)
        return Job(Checked(footage.name, [".txt"], [], *hashes), work)

    return open_job


def _detect(footage: Footage, brief: Brief, least_score: float, out: Path) -> Done:
    seen, path = survey(footage, brief), out / f"{footage.name}.txt"
    write_mot(path, detection_blocks(seen, least_score))
    with path.open("rb") as written:
        count = sum(1 for _ in written)
    counted = f"{count} boxes" if count else "found no hockey players, so no boxes"
    return Done(f"{footage.name}: {counted} in {path}", seen.damage)
