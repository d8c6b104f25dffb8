"""A survey's timeline and detections, for every source frame and in source pixels."""

from itertools import chain

import numpy as np

from hockeymot.boxes import mapped
from hockeymot.clip import BoxTable
from hockeymot.detections import Detections
from hockeymot.survey.filling import fill_homographies
from hockeymot.survey.run import Survey
from hockeymot.tracked import Timeline


def timeline_of(survey: Survey) -> tuple[Timeline, np.ndarray]:
    """The timeline, and (frames,) the confidence in each of its homographies."""
    shots = survey.record.shots
    filled = [fill_homographies(s.homographies, s.confidence, s.analysed, s.times_s) for s in shots]
    homographies, confidence = (np.concatenate(parts) for parts in zip(*filled, strict=True))
    timeline = Timeline(
        shots[0].first_frame,
        np.concatenate([shot.times_s for shot in shots]),
        np.concatenate([np.full(len(shot.times_s), shot.number) for shot in shots]),
        homographies @ np.linalg.inv(survey.framing.to_source),
    )
    return timeline, confidence


def analysed_frames(survey: Survey) -> np.ndarray:
    return np.concatenate([shot.first_frame + shot.analysed for shot in survey.record.shots])


def detections_of(survey: Survey) -> BoxTable:
    record = survey.record
    found = BoxTable.from_frames(
        Detections(mapped(seen.xyxy, survey.framing.to_source), seen.scores)
        for seen in chain.from_iterable(map(record.sightings, range(len(record.shots))))
    )
    return BoxTable(analysed_frames(survey)[found.frames - 1], found.boxes)
