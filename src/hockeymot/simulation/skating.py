"""People skating to where the game wants them, within the limits of legs, bodies and boards.

Points on the ice are complex numbers, x + iy in metres.
"""

from dataclasses import dataclass

import numpy as np

from hockeymot.rink.markings import GOAL_DEPTH_M, NHL
from hockeymot.simulation.roster import IS_GOALIE, PEOPLE, Roster
from hockeymot.simulation.signals import STEP_S, wander
from hockeymot.simulation.tactics import Game, inside_boards

BODY_RADIUS_M = 0.38
_NET_RADIUS_M = 0.85
_NETS = np.array([-1, 1]) * complex(NHL.goal_line_x_m + GOAL_DEPTH_M / 2)
_ARRIVAL_S = np.where(IS_GOALIE, 0.5, 0.92)  # how soon a skater means to reach a near target
_REACTION_S = 0.45
_GRIP_M_S2 = 7.0  # limits turning and stopping
_THRUST_M_S2 = 5.5  # from rest; it falls with speed
_SWERVE_M_S = 2.5


@dataclass(frozen=True, eq=False)
class Play:
    """`positions` (T, PEOPLE) and `puck` (T,), every `STEP_S`."""

    positions: np.ndarray
    puck: np.ndarray


def skate(rng: np.random.Generator, roster: Roster, steps: int) -> Play:
    whims = wander(rng, np.arange(steps) * STEP_S, 2 * PEOPLE, period_s=7.5).view(complex)
    game = Game(rng)
    positions = game.targets(whims[0], whims[0])
    velocities = np.zeros(PEOPLE, complex)
    play = Play(np.empty((steps, PEOPLE), complex), np.empty(steps, complex))
    for step in range(steps):
        game.advance(positions, velocities)
        wanted = (game.targets(positions, whims[step]) - positions) / _ARRIVAL_S
        wanted += _SWERVE_M_S * _overlaps(positions + 0.5 * velocities, clearance_m=0.6)
        velocities += STEP_S * _acceleration(velocities, wanted, roster.top_speed_m_s)
        moved = positions + STEP_S * velocities
        moved = inside_boards(moved + 0.5 * _overlaps(moved), BODY_RADIUS_M)
        # Contact is inelastic: whatever motion it prevented is lost.
        velocities = _limited((moved - positions) / STEP_S, roster.top_speed_m_s)
        positions = play.positions[step] = moved
        play.puck[step] = game.puck
    return play


def _acceleration(velocities: np.ndarray, wanted: np.ndarray, top_m_s: np.ndarray) -> np.ndarray:
    push = _limited((_limited(wanted, top_m_s) - velocities) / _REACTION_S, _GRIP_M_S2)
    speeds_m_s = np.abs(velocities)
    forward = velocities / (speeds_m_s + 1e-9)
    thrust_m_s2 = _THRUST_M_S2 * (1 - 0.8 * speeds_m_s / top_m_s)
    return push - forward * np.maximum((push * forward.conj()).real - thrust_m_s2, 0)


def _overlaps(positions: np.ndarray, clearance_m: float = 0.0) -> np.ndarray:
    """(PEOPLE,) how far, and which way, each is pressed by other bodies and the nets."""
    apart = positions[:, None] - np.concatenate([positions, _NETS])
    touching_m = np.full(PEOPLE + 2, 2 * BODY_RADIUS_M + clearance_m)
    touching_m[PEOPLE:] += _NET_RADIUS_M - BODY_RADIUS_M
    gaps_m = np.abs(apart) + 1e-9
    pressed = (apart * (np.maximum(touching_m - gaps_m, 0) / gaps_m)).sum(axis=1)
    return np.where(IS_GOALIE, 0, pressed)  # a goalie holds the crease


def _limited(vectors: np.ndarray, length: np.ndarray | float) -> np.ndarray:
    return vectors * (length / np.maximum(np.abs(vectors), length))
