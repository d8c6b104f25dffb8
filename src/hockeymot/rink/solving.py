"""From evidence to checked cameras, for a still or for the key frames of a stretch of one shot."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hockeymot.rink import camera as cam
from hockeymot.rink import fitting
from hockeymot.rink.curves import Kind
from hockeymot.rink.evidence import Evidence
from hockeymot.rink.fitting import RIG, TOLERANCE, Fit, Prior
from hockeymot.rink.homography import project
from hockeymot.rink.markings import RINKS, Rink

_SEARCH, _POLISH = (8, 6, 4, 3, 2, 1.5, 1, 1, 1), (3, 2, 1.5, 1, 1, 1)
# Changes of aim from which the search starts again: pan and tilt in picture widths, and zoom.
_RESTARTS = ((0.1, 0, 0), (-0.1, 0, 0), (0, 0.04, 0.15), (0, -0.04, -0.15))
_SEEDS = 8
_ODD_RINK_COST = 4.0
# How far the rig may seem to change from frame to frame, mostly through the lens's distortion.
_RIG_PLAY = np.array([0.004, 0.3, 0.7, 0.25, 0.004, 0.02, 0.02, 0.02])
_LEAST_EXPLAINED, _LEAST_PRESENT, _LARGEST_ROUGH_MISS_M = 0.75, 0.6, 4.0
_LARGEST_DOUBT_M = 0.4
_CONVINCING = 0.85
_BOLD = [Kind.FAR_BOARDS_FOOT, Kind.BLUE_LINE, Kind.CENTRE_LINE]


class Solution(NamedTuple):
    """A state of `fitting.py`, and how well it stands up.

    Attributes:
        explained: the share of the ridge points that lie on its curves.
        present: the share of its boards and wide lines that have a ridge.
        rough_miss_m: how far it typically is from the network's rough positions.
        doubt_m: the standard error of a position, where in the picture it is nearly largest.
    """

    state: np.ndarray
    cost: float
    explained: float
    present: float
    rough_miss_m: float
    doubt_m: float

    @property
    def holds(self) -> bool:
        _, back_m, height_m = self.state[cam.PLACE]
        return bool(
            self.explained >= _LEAST_EXPLAINED
            and self.present >= _LEAST_PRESENT
            and self.rough_miss_m <= _LARGEST_ROUGH_MISS_M
            and back_m < -14
            and height_m > 3
        )

    @property
    def is_sure(self) -> bool:
        return self.holds and self.doubt_m <= _LARGEST_DOUBT_M


def solve_frames(rink: Rink, frames: Sequence[Evidence]) -> list[Solution]:
    """A solution for each frame of one camera, which may or may not hold."""
    if not frames:
        return []
    priors = _priors(rink, frames[0].shape)
    by_aim = np.argsort([frame.ice_m[:, 0].mean() for frame in frames])
    groups = np.array_split(by_aim, min(_SEEDS, len(frames)))
    richest = [frames[max(group, key=lambda i: frames[i].strengths.sum())] for group in groups]
    alone = [_solve_alone(rink, frame, priors) for frame in richest]
    if len(frames) == 1:
        return alone
    seeds = [(frame, one) for frame, one in zip(richest, alone, strict=True) if one.holds]
    if not seeds:
        return [_search(rink, frame, priors[0], ()) for frame in frames]
    rig = _shared_rig(rink, seeds, priors)
    return [_search(rink, frame, rig, _RESTARTS[:2]) for frame in frames]


def to_rink(state: np.ndarray) -> np.ndarray:
    """(3, 3) from view coordinates to rink metres."""
    return np.linalg.inv(cam.on_ice(cam.projection(state)))


def _priors(rink: Rink, shape: float) -> list[Prior]:
    """A main camera over this rink, over one that is only like it, and over the other rinks."""
    # A picture that is not of a broadcast's shape was stretched from one, or else cropped.
    stretch = min(np.log(shape / np.array([9 / 16, 3 / 4])), key=abs)
    slack = 0.015 + 0.6 * abs(stretch)
    mean = np.array([0, 0, -rink.half_width_m - 19, 11.5, stretch, 0, 0, 0])
    covariance = np.diag(np.square([0.012, 2.5, 7, 4.5, slack, 0.03, 0.03, 0.03]))
    covariance[2, 3] = covariance[3, 2] = -0.6 * 7 * 4.5  # the stands rise as they go back
    odd = Prior(mean, covariance + np.diag(np.square([0, 0, 0, 0, 0.05, 0.9, 0.3, 0.7])))
    others = [
        Prior(mean + np.r_[np.zeros(5), _measures_m(other) - _measures_m(rink)], covariance)
        for other in RINKS.values()
        if other != rink
    ]
    return [Prior(mean, covariance), odd, *others]


def _measures_m(rink: Rink) -> np.ndarray:
    return np.array([rink.blue_line_x_m, rink.end_spot_x_m, rink.half_width_m])


def _solve_alone(rink: Rink, frame: Evidence, priors: Sequence[Prior]) -> Solution:
    usual = _search(rink, frame, priors[0], _RESTARTS)
    fits = (fitting.fit(rink, [frame], usual.state[None], prior, _SEARCH) for prior in priors[1:])
    odd = min(fits, key=lambda fit: fit.cost)
    return _checked(rink, frame, odd) if odd.cost + _ODD_RINK_COST < usual.cost else usual


def _shared_rig(
    rink: Rink, seeds: Sequence[tuple[Evidence, Solution]], priors: Sequence[Prior]
) -> Prior:
    frames = [frame for frame, _ in seeds]
    middle = np.median([one.state[RIG] for _, one in seeds], axis=0)
    held = Prior(middle, 1e-10 * np.eye(len(middle)))
    states = np.array([_search(rink, frame, held, ()).state for frame in frames])
    states[:, RIG] = middle
    usual, *others = (fitting.fit(rink, frames, states, prior, _POLISH) for prior in priors)
    odd = min(others, key=lambda fit: fit.cost)
    # Frames of one shot repeat each other's errors, so they count for fewer than they are.
    repeats = np.sqrt(len(frames))
    best = odd if odd.cost + repeats * _ODD_RINK_COST < usual.cost else usual
    return Prior(best.states[0, RIG], repeats * best.covariance[RIG, RIG] + np.diag(_RIG_PLAY**2))


def _search(
    rink: Rink, frame: Evidence, prior: Prior, restarts: Sequence[tuple[float, float, float]]
) -> Solution:
    rough, found = fitting.rough_state(frame, prior), []
    width = np.exp(-rough[cam.ZOOM])
    for change in ((0, 0, 0), *restarts):
        start = rough.copy()
        start[cam.AIM] += np.multiply(change, (width, width, 1))
        found.append(_checked(rink, frame, fitting.fit(rink, [frame], start[None], prior, _SEARCH)))
        if found[-1].explained >= _CONVINCING:
            break
    return min(found, key=lambda solution: solution.cost)


def _checked(rink: Rink, frame: Evidence, fit: Fit) -> Solution:
    state = fit.states[0]
    offsets, _, worth = fitting.misses(rink, frame, state)
    explained = worth @ (np.hypot(*offsets.T) < 2 * TOLERANCE) / worth.sum()
    seen = fitting.seen_curves(rink, state, frame.shape, -0.02)
    bold = np.isin(seen.curves.kinds, _BOLD)
    gaps, _ = fitting.nearest(seen.places[bold], seen.curves.kinds[bold], frame.points, frame.kinds)
    present = 1 - (gaps > 5 * TOLERANCE).sum() / (len(gaps) + 3)  # a few points prove nothing
    ice_m = project(to_rink(state), frame.ice)
    rough_miss_m = np.median(np.hypot(*(ice_m - frame.ice_m).T))
    values, axes = np.linalg.eigh(fit.covariance)
    others = state + 0.01 * (axes * np.sqrt(values.clip(0))).T
    drifts_m = (project(to_rink(others)[:, None], frame.ice) - ice_m) / 0.01
    doubt_m = np.quantile(np.sqrt((drifts_m**2).sum(axis=(0, 2))), 0.95)
    doubt_m *= 0.5 + 5 * (1 - explained)  # where many ridges are astray, the rest are worse too
    return Solution(state, fit.cost, *map(float, (explained, present, rough_miss_m, doubt_m)))
