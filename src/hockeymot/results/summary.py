"""How long each track was in view, and how far and how fast it skated."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hockeymot.clip import BoxTable
from hockeymot.detections import ROLES
from hockeymot.errors import InputError
from hockeymot.results.tracked import Timeline, Tracked, stretches_of

WINDOW_S = 0.5  # from the first position of a fit to its last
CONTEXT_S = 3 * WINDOW_S  # frames further away than this have no bearing on a row's motion
# A box's error lasts for several frames, so a window's two ends tell more about the speed than
# plain least squares allows. Each gets this share of the window's weight as well.
_END_WEIGHT = 0.25
_ROUNDING_S = 1e-6
_SAMPLES_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False)
class Motion:
    """Smoothed movement on the ice for each of N rows of the tracks; NaN where unknown.

    A stretch is a track's consecutive frames in one shot, all with rink positions. One shorter
    than `WINDOW_S` has positions but no speeds.

    Attributes:
        rink_xy_m: (N, 2).
        speeds_m_s: (N,).
        steps_s: (N,) the time since the row before in the same stretch; 0 where a stretch starts.
    """

    rink_xy_m: np.ndarray
    speeds_m_s: np.ndarray
    steps_s: np.ndarray


@dataclass(frozen=True, eq=False)
class Summary:
    """(T,) columns for T tracks, by ascending id. Unknown is NaN, or -1 for a role or a team.

    Attributes:
        shots: where each track starts.
        on_rink_s: the part of `in_view_s` with a rink position.
        distances_m, mean_speeds_m_s, top_speeds_m_s: over the stretches that have speeds.
    """

    track_ids: np.ndarray
    roles: np.ndarray
    teams: np.ndarray
    shots: np.ndarray
    first_frames: np.ndarray
    last_frames: np.ndarray
    first_times_s: np.ndarray
    last_times_s: np.ndarray
    in_view_s: np.ndarray
    on_rink_s: np.ndarray
    distances_m: np.ndarray
    mean_speeds_m_s: np.ndarray
    top_speeds_m_s: np.ndarray


class _Tally(NamedTuple):
    """Rows that each stand for some boxes of one track.

    Attributes:
        first, last: rows of the timeline.
        sums: seconds in view, on the rink and with a speed; metres; votes for roles, and teams.
    """

    track_ids: np.ndarray
    first: np.ndarray
    last: np.ndarray
    top_speeds_m_s: np.ndarray
    sums: np.ndarray

    def by_track(self) -> "_Tally":
        order = np.argsort(self.track_ids, kind="stable")
        _, starts = np.unique(self.track_ids[order], return_index=True)
        picks = (np.minimum, np.minimum, np.maximum, np.fmax, np.add)
        columns = zip(picks, self, strict=True)
        return _Tally(*(pick.reduceat(column[order], starts) for pick, column in columns))


def summarise(tracked: Tracked) -> Summary:
    timeline, durations_s = tracked.timeline, frame_durations_s(tracked.timeline)
    parts = list(stretches_of(timeline.frames)) or [timeline.frames]
    tallies = [_tally(tracked, frames, durations_s).by_track() for frames in parts]
    track_ids, first, last, top_speeds_m_s, sums = _Tally(
        *map(np.concatenate, zip(*tallies, strict=True))
    ).by_track()
    in_view_s, on_rink_s, timed_s, distances_m = sums[:, :4].T
    roles, teams = map(_winners, np.hsplit(sums[:, 4:], 2))
    distances_m[timed_s == 0] = np.nan
    return Summary(
        track_ids=track_ids,
        roles=roles,
        teams=teams,
        shots=timeline.shots[first],
        first_frames=first + timeline.first_frame,
        last_frames=last + timeline.first_frame,
        first_times_s=timeline.times_s[first],
        last_times_s=timeline.times_s[last],
        in_view_s=in_view_s,
        on_rink_s=on_rink_s,
        distances_m=distances_m,
        mean_speeds_m_s=distances_m / timed_s,
        top_speeds_m_s=top_speeds_m_s,
    )


def _tally(tracked: Tracked, frames: range, durations_s: np.ndarray) -> _Tally:
    """A row for each box in these frames."""
    around = tracked.in_memory(frames, CONTEXT_S)
    motion, boxes = smooth_motion(around), around.tracks.boxes
    at = tracked.timeline.rows(around.tracks.frames)
    sums = [
        durations_s[at],
        durations_s[at] * np.isfinite(motion.rink_xy_m[:, 0]),
        motion.steps_s * np.isfinite(motion.speeds_m_s),
        motion.steps_s * np.nan_to_num(motion.speeds_m_s),
        *(_votes(values, len(at)) for values in (boxes.roles, boxes.teams)),
    ]
    own = slice(*np.searchsorted(around.tracks.frames, [frames.start, frames.stop]))
    columns = (track_ids_of(around), at, at, motion.speeds_m_s, np.column_stack(sums))
    return _Tally(*(column[own] for column in columns))


def smooth_motion(tracked: Tracked[BoxTable]) -> Motion:
    """Fit a straight line through each row's `WINDOW_S` of positions. Nothing is clamped.

    Near a stretch's end the window slides inwards instead of shrinking, since a speed from a
    shorter one is much noisier.
    """
    count, raw_m = len(tracked.tracks), tracked.tracks.boxes.rink_xy
    motion = Motion(np.full((count, 2), np.nan), np.full(count, np.nan), np.zeros(count))
    if raw_m is None:
        return motion
    for rows, times_s, starts in _stretches(tracked, np.isfinite(raw_m).all(axis=1)):
        steps_s = np.where(starts, 0, np.diff(times_s, prepend=0))
        # One ascending clock for all the stretches, on which they lie more than a window apart.
        clock_s = np.cumsum(steps_s + 2 * WINDOW_S * starts)
        stretch = np.cumsum(starts) - 1
        begins_s, ends_s = clock_s[starts][stretch], clock_s[np.roll(starts, -1)][stretch]
        opens_s = np.maximum(np.minimum(clock_s - WINDOW_S / 2, ends_s - WINDOW_S), begins_s)
        first = np.searchsorted(clock_s, opens_s - _ROUNDING_S)
        last = np.searchsorted(clock_s, clock_s[first] + WINDOW_S + _ROUNDING_S, "right") - 1
        xy_m, velocities_m_s = _fit_lines(clock_s, raw_m[rows], first, last)
        timed = (ends_s - begins_s > WINDOW_S - _ROUNDING_S) & (
            clock_s[last] - clock_s[first] > WINDOW_S / 2 - _ROUNDING_S
        )
        motion.rink_xy_m[rows], motion.steps_s[rows] = xy_m, steps_s
        motion.speeds_m_s[rows[timed]] = np.hypot(*velocities_m_s[timed].T)
    return motion


def frame_durations_s(timeline: Timeline) -> np.ndarray:
    """(N,) how long each frame is shown. A hole in the recording counts as an ordinary frame."""
    steps_s = np.diff(timeline.times_s)
    if not len(steps_s):
        return np.zeros(len(timeline))
    usual_s = np.median(steps_s)
    return np.append(np.where(steps_s > usual_s + WINDOW_S, usual_s, steps_s), usual_s)


def track_ids_of(tracked: Tracked[BoxTable]) -> np.ndarray:
    """(N,) each row's track. A table without rows may lack the column."""
    track_ids = tracked.tracks.boxes.track_ids
    if track_ids is None and len(tracked.tracks):
        raise InputError(f"{tracked.name}: these boxes are not tracks; they have no track_ids")
    return np.empty(0, np.int64) if track_ids is None else track_ids


def commonest(values: np.ndarray | None, owners: np.ndarray, count: int) -> np.ndarray:
    """(count,) the role or team that most of each owner's rows have; -1 if none has one."""
    votes = np.zeros((count, len(ROLES)))
    np.add.at(votes, owners, _votes(values, len(owners)))
    return _winners(votes)


def _votes(values: np.ndarray | None, count: int) -> np.ndarray:
    """(count, len(ROLES)) which role or team each row has, if any."""
    return (np.full(count, -1) if values is None else values)[:, None] == np.arange(len(ROLES))


def _winners(votes: np.ndarray) -> np.ndarray:
    return np.where(votes.any(axis=1), votes.argmax(axis=1), -1)


def _stretches(
    tracked: Tracked[BoxTable], placed: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of whole stretches: their rows in order, their times, and which rows start one."""
    timeline, track_ids = tracked.timeline, track_ids_of(tracked)
    rows = np.flatnonzero(placed)
    rows = rows[np.argsort(track_ids[rows], kind="stable")]
    at = timeline.rows(tracked.tracks.frames[rows])
    breaks = (np.diff(timeline.shots) != 0) | (np.diff(timeline.times_s) > WINDOW_S + _ROUNDING_S)
    starts = np.r_[True, breaks][at]
    starts[:1] = True
    starts[1:] |= (np.diff(at) != 1) | (np.diff(track_ids[rows]) != 0)
    edges = np.append(np.flatnonzero(starts), len(rows))
    wanted = np.append(np.arange(0, len(rows), _SAMPLES_AT_ONCE), len(rows))
    for start, stop in pairwise(np.unique(edges[np.searchsorted(edges, wanted)])):
        yield rows[start:stop], timeline.times_s[at[start:stop]], starts[start:stop]


def _fit_lines(
    times_s: np.ndarray, xy_m: np.ndarray, first: np.ndarray, last: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) least-squares positions and velocities, row i's from rows `first[i]` to `last[i]`."""
    fitted_m, velocities_m_s = np.empty_like(xy_m), np.empty_like(xy_m)
    offsets = np.arange((last - first).max() + 1)
    points_m = xy_m[:, 0] + 1j * xy_m[:, 1]
    step = max(_SAMPLES_AT_ONCE // len(offsets), 1)
    for start in range(0, len(xy_m), step):
        block = slice(start, start + step)
        window = first[block, None] + offsets
        inside = window <= last[block, None]
        window = np.minimum(window, last[block, None])
        counts = inside.sum(axis=1, keepdims=True)
        ends = (offsets == 0) | (offsets == counts - 1)
        weights = inside + _END_WEIGHT * (counts - 1) * ends
        lags_s, seen_m = times_s[window] - times_s[block, None], points_m[window]
        levers = weights * (lags_s - np.average(lags_s, 1, weights, keepdims=True))
        velocity = np.vecdot(levers, seen_m) / np.vecdot(levers, lags_s).clip(_ROUNDING_S**2)
        place = np.vecdot(inside / counts, seen_m - velocity[:, None] * lags_s)
        fitted_m[block] = np.column_stack([place.real, place.imag])
        velocities_m_s[block] = np.column_stack([velocity.real, velocity.imag])
    return fitted_m, velocities_m_s
