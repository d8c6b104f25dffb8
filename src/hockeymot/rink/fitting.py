"""Fitting cameras to the network's evidence, by robust Gauss-Newton steps.

A state is a camera of `camera.py`, then how far this rink's blue lines, end markings and side
boards lie outside the rule book's. All of it but the aim is the "rig", which a shot's frames share.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from hockeymot.rink import camera as cam
from hockeymot.rink.curves import Curves, Kind, in_sight, lifted, rink_curves
from hockeymot.rink.evidence import Evidence
from hockeymot.rink.markings import Rink

STATE_SIZE = 11
RIG, ODDITIES = slice(3, STATE_SIZE), slice(8, STATE_SIZE)
# In picture widths: how far off a ridge may lie, and, since neighbouring points err together, how
# far off each would have to be for their errors to count as independent.
TOLERANCE, _NOISE = 0.005, 0.006
_SPACING_M = 0.5
_ROUGH_NOISE = 0.06
_STEP = 1e-5
# Heads hide the near boards' top, and the rail on the far boards has no one height.
_WORTH = np.ones(len(Kind))
_WORTH[[Kind.NEAR_BOARDS_TOP, Kind.FAR_BOARDS_TOP]] = 0.3
_WORTH[[Kind.END_SPOT, Kind.NEUTRAL_SPOT]] = 5


class Prior(NamedTuple):
    """A Gaussian belief about the rig."""

    mean: np.ndarray
    covariance: np.ndarray


class Fit(NamedTuple):
    """`states` (frames, 11); the `covariance` of the last one; and the negative log posterior."""

    states: np.ndarray
    covariance: np.ndarray
    cost: float


class Seen(NamedTuple):
    """The rink's `curves` near a picture, their (N, 2) `places` in it, and rows into the rink's."""

    curves: Curves
    places: np.ndarray
    rows: np.ndarray


def rough_state(evidence: Evidence, prior: Prior) -> np.ndarray:
    """The state that best gives the network's rough positions."""
    ice_m, spread = lifted(evidence.ice_m), np.ptp(evidence.ice[:, 0]).clip(0.1)
    span_m = np.clip(np.ptp(ice_m[:, 0]) / spread, 6, 50)
    state = np.r_[np.zeros(3), prior.mean]
    state[cam.AIM] = cam.aimed(state[cam.PLACE], evidence.ice_m.mean(axis=0), span_m)[cam.AIM]
    for _ in range(5):
        seen = cam.see(cam.projection(_nudged(state)), ice_m).reshape(STATE_SIZE + 1, -1)
        misses = seen[0] - evidence.ice.ravel()
        weights = 1 / (_ROUGH_NOISE**2 + misses**2)
        equations = _normal_equations((seen[1:] - seen[0]).T / _STEP, misses, weights)
        state = _step(state[None], [equations], prior)[0][0]
    return state


def fit(
    rink: Rink,
    frames: Sequence[Evidence],
    states: np.ndarray,
    prior: Prior,
    reaches: Sequence[float],
) -> Fit:
    """One step for each of `reaches`: how many tolerances off a point may be and still pull."""
    states = states.copy()
    for reach in reaches:
        terms = [_terms(rink, *pair, reach) for pair in zip(frames, states, strict=True)]
        off = states[0, RIG] - prior.mean
        cost = sum(cost for _, cost in terms) + off @ np.linalg.solve(prior.covariance, off) / 2
        states, covariance = _step(states, [equations for equations, _ in terms], prior)
    return Fit(states, covariance, float(cost))


def seen_curves(rink: Rink, state: np.ndarray, shape: float, margin: float) -> Seen:
    """What a camera would see within `margin` widths of its picture."""
    curves, shifts = _template(rink)
    places = cam.see(cam.projection(state), curves.points_m + shifts @ state[ODDITIES])
    rows = np.flatnonzero((np.abs(places) < np.array([0.5, shape / 2]) + margin).all(axis=1))
    rows = rows[in_sight(rink, curves[rows], state[cam.PLACE])]
    return Seen(curves[rows], places[rows], rows)


def nearest(
    points: np.ndarray, kinds: np.ndarray, others: np.ndarray, other_kinds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For (N, 2) points, how far and which the nearest other of their kind is; over 9 if none."""
    tree = KDTree(np.column_stack([others, 10 * other_kinds]), balanced_tree=False)
    return tree.query(np.column_stack([points, 10 * kinds]))


def misses(
    rink: Rink, evidence: Evidence, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N, 2) from each ridge point to its curve, 1 if none is near; (N, 2, 11) how that changes
    with the state; and (N,) what each point counts for."""
    worth = 2.5 * (evidence.strengths - 0.2) ** 2 * _WORTH[evidence.kinds]
    seen = seen_curves(rink, state, evidence.shape, 0.15)
    if not len(seen.rows):
        return np.ones((len(worth), 2)), np.zeros((len(worth), 2, STATE_SIZE)), worth
    distances, chosen = nearest(evidence.points, evidence.kinds, seen.places, seen.curves.kinds)
    curves, shifts = seen.curves[chosen], _template(rink)[1][seen.rows[chosen]]
    points_m = curves.points_m + shifts @ state[ODDITIES]
    matrices = cam.projection(_nudged(state)[: ODDITIES.start + 1])
    moved = [points_m + _STEP * shift for shift in shifts.transpose(2, 0, 1)]
    others = cam.see(matrices[0], np.vstack([*moved, points_m + curves.steps_m / 2]))
    places = np.vstack([cam.see(matrices, points_m), others.reshape(4, -1, 2)])
    offsets, along = places[0] - evidence.points, places[-1] - places[0]
    # Along its curve a point may slide freely, but not past the curve's end.
    slides = np.abs((offsets * along).sum(axis=1)) < 2 * (along**2).sum(axis=1)
    along *= (slides / np.hypot(*along.T).clip(1e-9))[:, None]
    across = np.eye(2) - along[:, :, None] * along[:, None]
    slopes = across @ (places[1:-1] - places[0]).transpose(1, 2, 0) / _STEP
    lost = distances > 1
    slopes[lost] = 0
    return np.where(lost[:, None], 1, (across @ offsets[..., None])[..., 0]), slopes, worth


def _terms(
    rink: Rink, evidence: Evidence, state: np.ndarray, reach: float
) -> tuple[tuple[np.ndarray, np.ndarray], float]:
    """One frame's normal equations and cost, under the Geman-McClure loss."""
    offsets, slopes, worth = misses(rink, evidence, state)
    scale = 1.5 * reach * TOLERANCE
    pull = 1 / (1 + (offsets**2).sum(axis=1) / scale**2)
    weights = worth * pull**2 / (_NOISE**2 * reach)
    equations = _normal_equations(
        slopes.reshape(-1, STATE_SIZE), offsets.ravel(), weights.repeat(2)
    )
    return equations, worth @ (1 - pull) * scale**2 / (2 * _NOISE**2 * reach)


def _normal_equations(
    slopes: np.ndarray, offsets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    weighted = slopes.T * weights
    return weighted @ slopes, weighted @ offsets


def _step(
    states: np.ndarray, equations: Sequence[tuple[np.ndarray, np.ndarray]], prior: Prior
) -> tuple[np.ndarray, np.ndarray]:
    """Better states, and the last one's covariance. The unknowns are each aim, then the rig."""
    aims = 3 * len(states)
    size = aims + len(prior.mean)
    curvature, gradient = np.zeros((size, size)), np.zeros(size)
    curvature[:aims, :aims] = 10 * np.eye(aims)  # an aim that nothing fixes stays where it is
    curvature[aims:, aims:] = np.linalg.inv(prior.covariance)
    gradient[aims:] = curvature[aims:, aims:] @ (states[0, RIG] - prior.mean)
    columns = np.array([np.r_[first : first + 3, aims:size] for first in range(0, aims, 3)])
    for own, (frame_curvature, frame_gradient) in zip(columns, equations, strict=True):
        curvature[np.ix_(own, own)] += frame_curvature
        gradient[own] += frame_gradient
    covariance = np.linalg.inv(curvature)
    changes = (covariance @ gradient)[columns]
    changes /= max(1, np.abs(changes[:, cam.AIM]).max() / 0.3)
    return states - changes, covariance[np.ix_(columns[-1], columns[-1])]


def _nudged(state: np.ndarray) -> np.ndarray:
    return state + np.vstack([np.zeros(STATE_SIZE), _STEP * np.eye(STATE_SIZE)])


@cache
def _template(rink: Rink) -> tuple[Curves, np.ndarray]:
    """The curves, and (N, 3, 3) how each point moves with each of the oddities."""
    curves = rink_curves(rink, _SPACING_M)
    (x_m, y_m, _), kinds = curves.points_m.T, curves.kinds
    at_ends = [Kind.GOAL_LINE, Kind.END_CIRCLE, Kind.CREASE, Kind.GOAL_FRAME, Kind.END_SPOT]
    shifts = np.zeros((len(kinds), 3, 3))
    shifts[:, 0, 0] = np.sign(x_m) * np.isin(kinds, [Kind.BLUE_LINE, Kind.NEUTRAL_SPOT])
    shifts[:, 0, 1] = np.sign(x_m) * np.isin(kinds, at_ends)
    straight_m = rink.half_width_m - rink.corner_radius_m
    shifts[:, 1, 2] = (y_m / straight_m).clip(-1, 1) * (kinds <= Kind.NEAR_BOARDS_TOP)
    return curves, shifts
