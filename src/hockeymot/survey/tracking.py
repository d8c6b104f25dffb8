"""Tracks, teams and rink positions from a survey."""

from collections.abc import Collection, Iterable, Iterator
from itertools import tee
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from hockeymot.boxes import footpoints, mapped
from hockeymot.checkpoints import Cue
from hockeymot.clip import BoxTable
from hockeymot.detections import ROLES, Detections
from hockeymot.rink.homography import project
from hockeymot.rink.markings import Rink
from hockeymot.rink.positions import standing_positions
from hockeymot.survey.filling import fill_boxes
from hockeymot.survey.play import within_boards
from hockeymot.survey.results import analysed_frames
from hockeymot.survey.run import Survey
from hockeymot.teams import Teams, assign_teams, in_crease
from hockeymot.tracked import Timeline, Tracked
from hockeymot.trackers.base import DoubtfulLink, Frame, Tracker

_ROWS_AT_ONCE = 20_000
_SHORTEST_STAY_S = 0.1  # what a track of one frame counts as


class _Input(NamedTuple):
    frame: Frame
    traits: np.ndarray  # (N, 3 + C): each box's role shares, then its colours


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
    assert timeline.homographies is not None
    homographies = timeline.homographies @ to_source
    inputs = _inputs(survey, timeline.times_s[rows], homographies[rows], in_play, cues, rink)
    sampled, traits = _follow(tracker, inputs, tqdm(frames, name, leave=False, delay=1))
    doubts = [link._replace(frame=int(frames[link.frame - 1])) for link in tracker.doubtful_links]

    def placed(boxes: Detections, at: np.ndarray) -> np.ndarray:
        return standing_positions(boxes.xyxy, homographies[at], survey.framing.size[1], rink)

    kit_colours = None
    if sampled:
        at = rows[sampled.frames - 1]
        rink_xy = np.vstack([placed(sampled.boxes[part], at[part]) for part in _parts(len(at))])
        teams, track_of = _teams(sampled.boxes, rink_xy, at, timeline, traits, rink)
        sampled = sampled.replace(roles=teams.roles[track_of], teams=teams.teams[track_of])
        kit_colours = teams.colours_bgr
    parts = [
        part.replace(
            xyxy=mapped(part.boxes.xyxy, to_source), rink_xy=placed(part.boxes, part.frames - 1)
        )
        for part in fill_boxes(sampled, rows, timeline.times_s)
    ]
    tracks = BoxTable(
        np.concatenate([part.frames + (timeline.first_frame - 1) for part in parts]),
        Detections.concatenate([part.boxes for part in parts]),
    )
    return Tracked(name, timeline, tracks, rink, kit_colours), doubts


def _parts(count: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE)]


def _inputs(
    survey: Survey,
    times_s: np.ndarray,
    homographies: np.ndarray,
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
    for (seen, cut), time_s, homography, playing in zip(
        sightings, times_s.tolist(), homographies, in_play, strict=True
    ):
        kept = within_boards(seen.xyxy, homography, rink) & playing
        xyxy = seen.xyxy[kept]
        found = Detections(
            xyxy,
            seen.scores[kept],
            embeddings=seen.embeddings[kept] if "appearance" in cues else None,
            rink_xy=project(homography, footpoints(xyxy)) if "rink" in cues else None,
        )
        moved = "camera" in cues and np.isfinite(seen.motion).all()
        frame = Frame(found, time_s, seen.motion if moved else None, cut)
        yield _Input(frame, np.hstack([seen.role_shares, seen.colours])[kept])


def _follow(
    tracker: Tracker, inputs: Iterator[_Input], progress: Iterable[int]
) -> tuple[BoxTable, dict[int, np.ndarray]]:
    """The tracks by analysed frame, and the mean traits of each, weighted by its boxes' scores."""
    for_tracker, for_traits = tee(inputs)
    sums: dict[int, np.ndarray] = {}
    weights: dict[int, float] = {}

    def answers() -> Iterator[Detections]:
        tracked = tracker.track(given.frame for given in for_tracker)
        for boxes, given, _ in zip(tracked, for_traits, progress, strict=True):
            assert boxes.track_ids is not None and boxes.source_index is not None
            for track, row, score in zip(
                boxes.track_ids.tolist(), boxes.source_index, boxes.scores + 1e-6, strict=True
            ):
                if row >= 0:
                    sums[track] = sums.get(track, 0) + score * given.traits[row]
                    weights[track] = weights.get(track, 0) + score
            yield boxes

    tracks = BoxTable.from_frames(answers())
    traits = {track: total / weights[track] for track, total in sums.items()}
    # A track of filled boxes alone was never seen.
    assert tracks.boxes.track_ids is not None
    return tracks[np.isin(tracks.boxes.track_ids, list(traits))], traits


def _teams(
    boxes: Detections,
    rink_xy: np.ndarray,
    rows: np.ndarray,
    timeline: Timeline,
    traits: dict[int, np.ndarray],
    rink: Rink,
) -> tuple[Teams, np.ndarray]:
    """What each track is, and each box's track. `rows` are the boxes' in the timeline."""
    assert boxes.track_ids is not None
    ids, first, track_of = np.unique(boxes.track_ids, return_index=True, return_inverse=True)
    last = np.zeros_like(first)
    last[track_of] = np.arange(len(boxes))
    spans_s = timeline.times_s[rows[np.column_stack([first, last])]]
    placed = np.isfinite(rink_xy[:, 0])
    with np.errstate(invalid="ignore"):
        rink_x_m, crease_shares = (
            np.bincount(track_of, np.where(placed, values, 0)) / np.bincount(track_of, placed)
            for values in (rink_xy[:, 0], in_crease(rink_xy, rink))
        )
    shares, colours = np.hsplit(np.array([traits[track] for track in ids.tolist()]), [len(ROLES)])
    seen_s, shots = spans_s[:, 1] - spans_s[:, 0] + _SHORTEST_STAY_S, timeline.shots[rows[first]]
    return assign_teams(colours, shares, seen_s, rink_x_m, crease_shares, shots, spans_s), track_of
