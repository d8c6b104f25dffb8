"""A user's corrections to finished tracks: what docs/corrections.md describes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from hockeymot.detections import ROLES, Detections
from hockeymot.errors import InputError
from hockeymot.results.summary import commonest, track_ids_of
from hockeymot.results.tracked import Tracked

Action = Literal[
    "join", "split at frame", "split at time", "drop", "drop shot", "name", "team", "role"
]

_OFFICIAL = ROLES.index("official")
_LEAST_SPLIT_STEP = 1000
_TABLE_ROUNDING_S = 1e-4  # a time copied from a table must find its own frame


@dataclass(frozen=True)
class Correction:
    """One row of the file.

    Attributes:
        numbers: the track ids, or the shots, that it is about.
        value: the frame, the time in seconds, the name, the team, or the index into `ROLES`.
    """

    line: int
    action: Action
    numbers: tuple[int, ...]
    value: float | str = 0


@dataclass(frozen=True)
class Corrections:
    path: Path
    rows: tuple[Correction, ...]


def apply_corrections(tracked: Tracked, corrections: Corrections) -> Tracked:
    """The result after every row in turn. Tracks that no row mentions stay as they are."""
    if not corrections.rows:
        return tracked
    editor = _Editor(tracked)
    for correction in corrections.rows:
        try:
            editor.apply(correction)
        except InputError as error:
            raise InputError(f"{corrections.path}, line {correction.line}: {error}") from None
    return editor.result()


@dataclass
class _Track:
    """A track being edited.

    Attributes:
        ids: its own, and then those of the tracks joined to it.
        rows: of the table, by ascending frame.
        said: the name, team and role that the user has given it.
    """

    ids: list[int]
    rows: np.ndarray
    said: dict[str, float | str] = field(default_factory=dict)


class _Editor:
    def __init__(self, tracked: Tracked) -> None:
        self._tracked, self._frames = tracked, tracked.tracks.frames
        self._order = np.argsort(track_ids_of(tracked), kind="stable")
        self._sorted_ids = track_ids_of(tracked)[self._order]
        highest_id = int(self._sorted_ids.max(initial=0))
        self._split_step = max(10 ** len(str(highest_id)), _LEAST_SPLIT_STEP)
        self._edited: dict[int, _Track] = {}  # under each of its ids
        self._dropped_on = np.zeros(len(self._frames), np.int32)  # a line of the file, or 0

    def apply(self, correction: Correction) -> None:
        first, line, value = correction.numbers[0], correction.line, correction.value
        match correction.action:
            case "join":
                for track_id in correction.numbers[1:]:
                    self._join(self._track(first), self._track(track_id), line)
            case "split at frame":
                self._split(first, int(value))
            case "split at time":
                timeline = self._tracked.timeline
                row = np.searchsorted(timeline.times_s, float(value) - _TABLE_ROUNDING_S)
                self._split(first, timeline.first_frame + int(row))
            case "drop":
                for track_id in correction.numbers:
                    self._dropped_on[self._track(track_id, even_if_dropped=True).rows] = line
            case "drop shot":
                for shot in correction.numbers:
                    self._drop_shot(shot, line)
            case _:
                self._say(self._track(first), correction.action, value)

    def result(self) -> Tracked:
        tracks, count = self._tracked.tracks, len(self._frames)
        track_ids = track_ids_of(self._tracked).copy()
        roles, teams = (
            np.full(count, -1) if column is None else column.copy()
            for column in (tracks.boxes.roles, tracks.boxes.teams)
        )
        names = {k: name for k, name in self._tracked.names.items() if k not in self._edited}
        for track_id, track in self._edited.items():
            rows = track.rows[self._dropped_on[track.rows] == 0]
            if track_id != track.ids[0] or not len(rows):
                continue
            track_ids[rows] = track_id
            for what, column in (("role", roles), ("team", teams)):
                usual = commonest(column[rows], np.zeros_like(rows), 1)[0]
                column[rows] = track.said.get(what, usual)
            if "team" in track.said and roles[rows[0]] == _OFFICIAL:
                roles[rows] = ROLES.index("skater")
            if roles[rows[0]] == _OFFICIAL:
                teams[rows] = -1
            if "name" in track.said:
                names[track_id] = str(track.said["name"])
        changed = {"track_ids": track_ids, "roles": roles, "teams": teams}
        boxes = Detections.unchecked(
            vars(tracks.boxes) | {k: v for k, v in changed.items() if (v >= 0).any()}
        )
        tracks = replace(tracks, boxes=boxes)
        if self._dropped_on.any():
            tracks = tracks[self._dropped_on == 0]
        return replace(self._tracked, tracks=tracks, names=names)

    def _track(self, track_id: int, even_if_dropped: bool = False) -> _Track:
        if track_id not in self._edited:
            start, stop = np.searchsorted(self._sorted_ids, [track_id, track_id + 1])
            if start == stop:
                raise InputError(
                    f"{self._tracked.name} has no track {track_id}; use the ids of the run "
                    "without corrections, with the same settings"
                )
            name = self._tracked.names.get(track_id)
            said: dict[str, float | str] = {"name": name} if name else {}
            self._edited[track_id] = _Track([track_id], self._order[start:stop], said)
        track = self._edited[track_id]
        lines = self._dropped_on[track.rows]
        if not even_if_dropped:
            if lines.all():
                raise InputError(f"track {track_id} was dropped on line {lines.max()}")
            track.rows = track.rows[lines == 0]
        return track

    def _join(self, track: _Track, other: _Track, line: int) -> None:
        if track is other:
            return
        pair = f"tracks {track.ids[0]} and {other.ids[0]}"
        shared, ours, theirs = np.intersect1d(
            self._frames[track.rows], self._frames[other.rows], return_indices=True
        )
        (our_gaps, our_sizes), (their_gaps, their_sizes) = map(self._gaps, (track, other))
        clashes = shared[(our_sizes[ours] == 0) & (their_sizes[theirs] == 0)]
        if len(clashes):
            raise InputError(
                f"{pair} are both detected in frames {clashes[0]} to {clashes[-1]}, so they "
                "cannot be one; first split one of them, or drop it"
            )
        for what in track.said.keys() & other.said.keys():
            if track.said[what] != other.said[what]:
                raise InputError(f"{pair} were each given another {what}")
        # Where both have a box, the one guessed across the longer gap goes, with that whole gap.
        we_lose = our_sizes[ours] > their_sizes[theirs]
        self._dropped_on[track.rows[np.isin(our_gaps, our_gaps[ours[we_lose]])]] = line
        self._dropped_on[other.rows[np.isin(their_gaps, their_gaps[theirs[~we_lose]])]] = line
        track.rows = np.sort(np.r_[track.rows, other.rows])
        for what, value in other.said.items():
            self._say(track, what, value)
        for track_id in other.ids:
            self._edited[track_id] = track
        track.ids += other.ids

    def _gaps(self, track: _Track) -> tuple[np.ndarray, np.ndarray]:
        """For each row, which run of filled boxes it is in and that run's size; 0 if detected."""
        sources = self._tracked.tracks.boxes.source_index
        filled = np.zeros(len(track.rows), bool) if sources is None else sources[track.rows] < 0
        gaps = (np.cumsum(~filled) + 1) * filled
        return gaps, np.bincount(gaps)[gaps] * filled

    def _split(self, track_id: int, frame: int) -> None:
        track, timeline = self._track(track_id), self._tracked.timeline
        frames = self._frames[track.rows]
        if not frames[0] < frame <= frames[-1]:
            first_s, last_s = timeline.times_s[timeline.rows(frames[[0, -1]])]
            raise InputError(
                f"track {track_id} can be split only after its start at frame {frames[0]} "
                f"({first_s:.2f} s), and up to its end at frame {frames[-1]} ({last_s:.2f} s)"
            )
        new_id = track_id + self._split_step
        while new_id in self._edited:
            new_id += self._split_step
        self._edited[new_id] = _Track([new_id], track.rows[frames >= frame])
        track.rows = track.rows[frames < frame]

    def _drop_shot(self, shot: int, line: int) -> None:
        timeline = self._tracked.timeline
        frames = np.flatnonzero(timeline.shots == shot) + timeline.first_frame
        if shot == 0 or not len(frames):  # 0 marks the fades between shots
            raise InputError(
                f"{self._tracked.name} has no shot {shot}; "
                f"its last is {timeline.shots.max(initial=0)}"
            )
        start, stop = np.searchsorted(self._frames, [frames[0], frames[-1] + 1])
        self._dropped_on[start:stop] = line

    @staticmethod
    def _say(track: _Track, what: str, value: float | str) -> None:
        track.said[what] = value
        if "team" in track.said and track.said.get("role") == _OFFICIAL:
            raise InputError(f"track {track.ids[0]} cannot be an official and have a team")
