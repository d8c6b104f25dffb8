"""Tracks, teams and rink positions from a survey."""

from collections.abc import Collection, Iterable, Iterator
from itertools import tee
from typing import NamedTuple

import numpy as np

from hockeymot.boxes import footpoints, mapped
from hockeymot.clip import BoxTable
from hockeymot.detections import ROLES, Cue, Detections
from hockeymot.io.stored_boxes import StoredBoxes, in_blocks
from hockeymot.progress import progress_bar
from hockeymot.results.teams import Teams, assign_teams, in_crease
from hockeymot.results.tracked import Timeline, Tracked, stretches_of
from hockeymot.rink.homography import project
from hockeymot.rink.markings import Rink
from hockeymot.rink.positions import standing_positions
from hockeymot.survey.filling import fill_boxes
from hockeymot.survey.play import within_boards
from hockeymot.survey.results import analysed_frames
from hockeymot.survey.run import Survey
from hockeymot.trackers.base import DoubtfulLink, Frame, Tracker

_SHORTEST_STAY_S = 0.1  # what a track of one frame counts as


class _Input(NamedTuple):
    frame: Frame
    traits: np.ndarray  # (N, 3 + C): each box's role shares, then its colours


class _Located(NamedTuple):
    boxes: Detections
    track_of: np.ndarray  # each box's place among the ascending ids
    rows: np.ndarray  # of the timeline
    rink_xy: np.ndarray


def track_survey(
    name: str,
    survey: Survey,
    timeline: Timeline,
    in_play: np.ndarray,
    tracker: Tracker,
    cues: Collection[Cue],
    rink: Rink,
) -> tuple[Tracked, list[DoubtfulLink]]:
    """`in_play` says for each analysed frame whether its people are to be tracked."""
    frames, to_source = analysed_frames(survey), survey.framing.to_source
    rows = timeline.rows(frames)
    inputs = _inputs(survey, timeline, rows, in_play, cues, rink)
    sampled, traits = _follow(tracker, inputs, progress_bar(frames, name, "frame"))
    doubts = [link._replace(frame=int(frames[link.frame - 1])) for link in tracker.doubtful_links]
    if not traits:
        return Tracked(name, timeline, StoredBoxes([]), rink), doubts
    ids = np.array(sorted(traits))

    def located(block: BoxTable, at: np.ndarray) -> _Located:
        """A track of filled boxes alone was never seen, and is left out."""
        assert block.boxes.track_ids is not None and timeline.homographies is not None
        seen = np.isin(block.boxes.track_ids, ids)
        boxes, homographies = block.boxes[seen], timeline.homographies[at[seen]] @ to_source
        rink_xy = standing_positions(boxes.xyxy, homographies, survey.framing.size[1], rink)
        return _Located(boxes, np.searchsorted(ids, block.boxes.track_ids[seen]), at[seen], rink_xy)

    blocks = filter(len, map(sampled.within, stretches_of(range(1, len(rows) + 1))))
    mean_traits = np.array([traits[track] for track in ids.tolist()])
    teams = _teams((located(b, rows[b.frames - 1]) for b in blocks), mean_traits, timeline, rink)

    def finished(block: BoxTable) -> BoxTable:
        boxes, track_of, at, rink_xy = located(block, block.frames - 1)
        roles, sides = teams.roles[track_of], teams.teams[track_of]
        xyxy = mapped(boxes.xyxy, to_source)
        boxes = boxes.replace(xyxy=xyxy, rink_xy=rink_xy, roles=roles, teams=sides)
        return BoxTable(at + timeline.first_frame, boxes)

    tracks = StoredBoxes(map(finished, fill_boxes(sampled, rows, timeline.times_s)))
    return Tracked(name, timeline, tracks, rink, teams.colours_bgr), doubts


def _inputs(
    survey: Survey,
    timeline: Timeline,
    rows: np.ndarray,
    in_play: np.ndarray,
    cues: Collection[Cue],
    rink: Rink,
) -> Iterator[_Input]:
    record = survey.record
    sightings = (
        (seen, number == 0)
        for index in range(len(record.shots))
        for number, seen in enumerate(record.sightings(index))
    )
    assert timeline.homographies is not None
    for (seen, cut), row, playing in zip(sightings, rows, in_play, strict=True):
        homography = timeline.homographies[row] @ survey.framing.to_source
        kept = within_boards(seen.xyxy, homography, rink) & playing
        xyxy = seen.xyxy[kept]
        found = Detections(
            xyxy,
            seen.scores[kept],
            embeddings=seen.embeddings[kept] if "appearance" in cues else None,
            rink_xy=project(homography, footpoints(xyxy)) if "rink" in cues else None,
        )
        moved = "camera" in cues and np.isfinite(seen.motion).all()
        frame = Frame(found, float(timeline.times_s[row]), seen.motion if moved else None, cut)
        yield _Input(frame, np.hstack([seen.role_shares, seen.colours])[kept])


def _follow(
    tracker: Tracker, inputs: Iterator[_Input], counter: Iterable[int]
) -> tuple[StoredBoxes, dict[int, np.ndarray]]:
    """The tracks by analysed frame, and the mean traits of each, weighted by its boxes' scores."""
    for_tracker, for_traits = tee(inputs)
    sums: dict[int, np.ndarray] = {}
    weights: dict[int, float] = {}

    def answers() -> Iterator[Detections]:
        tracked = tracker.track(given.frame for given in for_tracker)
        for boxes, given, _ in zip(tracked, for_traits, counter, strict=True):
            assert boxes.track_ids is not None and boxes.source_index is not None
            for track, row, score in zip(
                boxes.track_ids.tolist(), boxes.source_index, boxes.scores + 1e-6, strict=True
            ):
                if row >= 0:
                    sums[track] = sums.get(track, 0) + score * given.traits[row]
                    weights[track] = weights.get(track, 0) + score
            yield boxes

    tracks = StoredBoxes(in_blocks(answers()))
    return tracks, {track: total / weights[track] for track, total in sums.items()}


def _teams(blocks: Iterable[_Located], traits: np.ndarray, timeline: Timeline, rink: Rink) -> Teams:
    """What each track is, from its row of `traits` and from where its boxes are."""
    first, last = np.full(len(traits), len(timeline)), np.zeros(len(traits), np.int64)
    sums = np.zeros((len(traits), 3))
    for _, track_of, rows, rink_xy in blocks:
        np.minimum.at(first, track_of, rows)
        np.maximum.at(last, track_of, rows)
        placed = np.isfinite(rink_xy[:, 0])
        values = np.column_stack([placed, rink_xy[:, 0], in_crease(rink_xy, rink)])
        np.add.at(sums, track_of[placed], values[placed])
    with np.errstate(invalid="ignore"):
        rink_x_m, crease_shares = (sums[:, 1:] / sums[:, :1]).T
    spans_s = timeline.times_s[np.column_stack([first, last])]
    shares, colours = np.hsplit(traits, [len(ROLES)])
    seen_s, shots = spans_s[:, 1] - spans_s[:, 0] + _SHORTEST_STAY_S, timeline.shots[first]
    return assign_teams(colours, shares, seen_s, rink_x_m, crease_shares, shots, spans_s)
