"""`hockeymot register`."""

from dataclasses import dataclass

import numpy as np

from hockeymot.cli.config import Call
from hockeymot.cli.footage import open_source, read_briefs, read_people
from hockeymot.cli.inputs import for_each, open_inputs, refuse_damage
from hockeymot.cli.outputs import claim_outputs
from hockeymot.clip import BoxTable
from hockeymot.detections import Detections
from hockeymot.footage.frames import Footage
from hockeymot.footage.sources import VIDEO_SUFFIXES
from hockeymot.io.homographies import write_homographies
from hockeymot.io.pictures import PICTURE_SUFFIXES
from hockeymot.rink.markings import RINKS, RinkName
from hockeymot.survey.results import timeline_of
from hockeymot.survey.run import survey
from hockeymot.tracked import Tracked

_NO_TRACKS = BoxTable.from_frames([Detections([], track_ids=[], source_index=[])])


@dataclass(frozen=True)
class _Choices:
    rink: RinkName
    render: bool


def run(call: Call) -> None:
    choices = call.top(_Choices)
    rink, suffixes = RINKS[choices.rink], [".homography.csv"] + [".lines.mp4"] * choices.render
    inputs = open_inputs(call, lambda p: open_source(call, p), VIDEO_SUFFIXES | PICTURE_SUFFIXES)
    sources = list(inputs.values())
    briefs = dict(zip(sources, read_briefs(call, read_people(call, sources), rink), strict=True))
    names = [source.name + suffix for source in sources for suffix in suffixes]
    out = claim_outputs(call, names, inputs, [f"{source.name}.lines.mp4" for source in sources])

    def register(footage: Footage) -> None:
        seen, path = survey(footage, briefs[footage]), out / f"{footage.name}.homography.csv"
        timeline, confidence = timeline_of(seen)
        assert timeline.homographies is not None
        write_homographies(path, timeline.homographies, confidence, timeline.first_frame)
        solved = np.isfinite(timeline.homographies[:, 0, 0]).sum()
        advice = "" if solved else "; no rink was recognised, so see `hockeymot landmarks`"
        print(f"{footage.name}: {solved} of {len(timeline)} frames solved in {path}{advice}")
        if choices.render:
            from hockeymot.drawing.overlay import write_annotated

            empty = Tracked(footage.name, timeline, _NO_TRACKS, rink)
            write_annotated(out / f"{footage.name}.lines.mp4", footage, empty, lines=True)
        refuse_damage(footage.name, seen.damage)

    for_each(sources, register)
