"""A survey's timeline and detections, for every source frame and in source pixels."""

from collections.abc import Iterator
from itertools import accumulate, chain

import numpy as np

from hockeymot.boxes import mapped
from hockeymot.clip import BoxTable
from hockeymot.detections import Detections
from hockeymot.io.stored_boxes import in_blocks, joined
from hockeymot.results.tracked import Timeline
from hockeymot.survey.filling import fill_homographies
from hockeymot.survey.run import Survey


def timeline_of(survey: Survey) -> tuple[Timeline, np.ndarray]:
    """The timeline, and (frames,) the confidence in each of its homographies."""
    shots, from_source = survey.record.shots, np.linalg.inv(survey.framing.to_source)
    lengths = [len(shot.times_s) for shot in shots]
    homographies, confidence = np.empty((sum(lengths), 3, 3)), np.empty(sum(lengths))
    for shot, stop in zip(shots, accumulate(lengths), strict=True):
        rows = slice(stop - len(shot.times_s), stop)
        filled = fill_homographies(shot.homographies, shot.confidence, shot.analysed, shot.times_s)
        homographies[rows], confidence[rows] = filled[0] @ from_source, filled[1]
    times_s = np.concatenate([shot.times_s for shot in shots])
    numbers = np.repeat([shot.number for shot in shots], lengths)
    return Timeline(shots[0].first_frame, times_s, numbers, homographies), confidence


def analysed_frames(survey: Survey) -> np.ndarray:
    return np.concatenate([shot.first_frame + shot.analysed for shot in survey.record.shots])


def detections_of(survey: Survey) -> BoxTable:
    return joined(list(detection_blocks(survey)))


def detection_blocks(survey: Survey, least_score: float = 0.0) -> Iterator[BoxTable]:
    record, frames = survey.record, analysed_frames(survey)
    per_frame = (
        Detections(mapped(seen.xyxy, survey.framing.to_source), seen.scores)
        for seen in chain.from_iterable(map(record.sightings, range(len(record.shots))))
    )
    for block in in_blocks(per_frame):
        yield BoxTable(frames[block.frames - 1], block.boxes)[block.boxes.scores >= least_score]
