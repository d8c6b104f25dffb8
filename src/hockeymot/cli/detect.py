"""`hockeymot detect`."""

from dataclasses import dataclass

from hockeymot.cli.config import Call
from hockeymot.cli.footage import open_source, read_briefs, read_people
from hockeymot.cli.inputs import for_each, open_inputs, refuse_damage
from hockeymot.cli.outputs import claim_outputs
from hockeymot.footage.frames import Footage
from hockeymot.footage.sources import VIDEO_SUFFIXES
from hockeymot.io.mot import write_mot
from hockeymot.io.pictures import PICTURE_SUFFIXES
from hockeymot.settings import Share
from hockeymot.survey.results import detections_of
from hockeymot.survey.run import survey


@dataclass(frozen=True)
class _Kept:
    least_score: Share


def run(call: Call) -> None:
    least_score = call.top(_Kept).least_score
    inputs = open_inputs(call, lambda p: open_source(call, p), VIDEO_SUFFIXES | PICTURE_SUFFIXES)
    sources = list(inputs.values())
    briefs = dict(zip(sources, read_briefs(call, read_people(call, sources), None), strict=True))
    out = claim_outputs(call, [f"{source.name}.txt" for source in sources], inputs)

    def detect(footage: Footage) -> None:
        seen = survey(footage, briefs[footage])
        found = detections_of(seen)
        found = found[found.boxes.scores >= least_score]
        write_mot(out / f"{footage.name}.txt", found)
        counted = f"{len(found)} boxes" if found else "found no hockey players, so no boxes"
        print(f"{footage.name}: {counted} in {out / footage.name}.txt")
        refuse_damage(footage.name, seen.damage)

    for_each(sources, detect)
