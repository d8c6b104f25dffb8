"""From paths on the ice to posed skeletons: heading, stride, crouch, lean and stick."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from hockeymot.simulation.roster import IS_GOALIE, IS_OFFICIAL, PEOPLE, Roster
from hockeymot.simulation.signals import STEP_S, lagged, wander
from hockeymot.simulation.skating import Play

_GRAVITY_M_S2 = 9.81
_TURN_RATE_RAD_S = 4.5
_SHIN_M = 0.46  # and the thigh


class Joint(IntEnum):
    """Each right joint follows its left one. The joints before `BUTT` make the box."""

    PELVIS = 0
    NECK = 1
    HEAD = 2
    CHIN = 3
    HIP = 4
    SHOULDER = 6
    ELBOW = 8
    HAND = 10
    KNEE = 12
    ANKLE = 14
    TOE = 16
    BUTT = 18
    HEEL = 19
    TIP = 20


# An average skater's flesh and gear round each joint, then a goalie's and an official's.
_RADII_M = (
    np.array(
        [
            # pelvis, neck, head, chin; hips, shoulders, elbows, hands, knees, ankles, toes; stick
            [175, 135, 120, 85, 145, 120, 90, 80, 102, 68, 48, 16, 15, 30],
            [190, 150, 130, 100, 160, 135, 105, 125, 150, 135, 70, 18, 35, 42],
            [145, 115, 115, 85, 110, 85, 60, 45, 82, 62, 45, 0, 0, 0],
        ]
    ).repeat([1] * 4 + [2] * 7 + [1] * 3, axis=1)
    / 1000
)


class Posture(NamedTuple):
    """How people stand. Every field has the same shape.

    Attributes:
        heading_rad: the way the body faces, anticlockwise from +x.
        stride_rad: the phase of the legs' cycle.
        effort: 0 gliding, 1 sprinting.
        crouch: 0 upright, 1 a full crouch.
        lean: sideways shift to the left for each metre of height.
        stance_m: each skate's distance from the midline when gliding.
        stick_rad: the blade's bearing from straight ahead, towards the stick side.
    """

    x_m: np.ndarray
    y_m: np.ndarray
    heading_rad: np.ndarray
    stride_rad: np.ndarray
    effort: np.ndarray
    crouch: np.ndarray
    lean: np.ndarray
    stance_m: np.ndarray
    stick_rad: np.ndarray


def radii_m(roster: Roster) -> np.ndarray:
    """(PEOPLE, joints) thickness of the body round each joint."""
    return _RADII_M[IS_GOALIE + 2 * IS_OFFICIAL] * roster.bulk[:, None]


def postures(rng: np.random.Generator, roster: Roster, play: Play) -> Posture:
    """(T, PEOPLE) postures that explain the play's motion."""
    times_s = np.arange(len(play.puck)) * STEP_S
    velocities = np.gradient(play.positions, STEP_S, axis=0)
    accelerations = lagged(np.gradient(velocities, STEP_S, axis=0), 0.2)
    speeds_m_s = np.abs(velocities)
    to_puck = play.puck[:, None] - play.positions
    heading_rad = _headings(velocities, to_puck)
    speeding_up_m_s2 = (accelerations * velocities.conj()).real / (speeds_m_s + 0.5)
    effort = (0.25 * speeding_up_m_s2 + 0.085 * speeds_m_s).clip(0, 1) * ~IS_GOALIE
    effort = lagged(effort * np.where(IS_OFFICIAL, 0.6, 1), 0.25)
    alert = lagged(np.exp(-np.abs(to_puck) / np.where(IS_GOALIE, 14, 5)), 0.25)
    restless = wander(rng, times_s, 3 * PEOPLE, period_s=3.5).reshape(-1, 3, PEOPLE)
    crouch = np.select(
        [IS_GOALIE, IS_OFFICIAL],
        [0.25 + 1.2 * alert, 0.08 + 0.5 * effort],
        0.48 + 0.3 * effort + 0.25 * alert + 0.12 * restless[:, 0],
    )
    return Posture(
        x_m=play.positions.real,
        y_m=play.positions.imag,
        heading_rad=heading_rad,
        stride_rad=rng.uniform(0, 7, PEOPLE)
        + (2 * np.pi * STEP_S * (0.45 + 0.5 * effort)).cumsum(0),
        effort=effort,
        crouch=(crouch + roster.stoop).clip(0, 1.2),
        lean=(0.8 * (accelerations * np.exp(-1j * heading_rad)).imag / _GRAVITY_M_S2).clip(
            -0.6, 0.6
        ),
        stance_m=np.select(
            [IS_GOALIE, IS_OFFICIAL],
            [0.25 + 0.45 * alert, 0.17],
            (0.33 + 0.06 * restless[:, 1]) * (1 - 0.45 * effort),
        ),
        stick_rad=np.where(IS_GOALIE, 0, 0.35 + 0.4 * restless[:, 2]),
    )


def _headings(velocities: np.ndarray, to_puck: np.ndarray) -> np.ndarray:
    """The fast face where they go; the slow watch the puck, skating backwards if need be."""
    wanted = velocities * np.abs(velocities) * ~IS_GOALIE + 9 * to_puck / (np.abs(to_puck) + 1)
    wanted_rad = np.angle(wanted)
    heading_rad = wanted_rad.copy()
    most_rad = _TURN_RATE_RAD_S * STEP_S
    for step in range(1, len(heading_rad)):
        error_rad = (wanted_rad[step] - heading_rad[step - 1] + np.pi) % (2 * np.pi) - np.pi
        heading_rad[step] = heading_rad[step - 1] + most_rad * np.tanh(error_rad)
    return heading_rad


def skeletons(posture: Posture, roster: Roster) -> np.ndarray:
    """(T, PEOPLE, joints, 3) joints in rink metres, z up, from (T, PEOPLE) postures."""
    ahead, left, up = _joints_in_body_frame(posture, roster.stick_side) * roster.stature
    left += posture.lean * (up - 0.35)
    up *= 1 / np.sqrt(1 + 0.6 * posture.lean**2)
    cos, sin = np.cos(posture.heading_rad), np.sin(posture.heading_rad)
    x, y = posture.x_m + ahead * cos - left * sin, posture.y_m + ahead * sin + left * cos
    return np.array([x, y, up]).transpose(2, 3, 1, 0)


def _joints_in_body_frame(posture: Posture, stick_side: np.ndarray) -> np.ndarray:
    """(3, joints, T, PEOPLE) metres ahead, to the left and up, for a player of average height."""
    effort, crouch = posture.effort, posture.crouch

    def point(*coordinates: np.ndarray | float) -> np.ndarray:
        return np.array(np.broadcast_arrays(*coordinates, effort)[:3], np.float32)

    joints = np.empty((Joint.TIP + 1, 3, *effort.shape), np.float32)
    pitch_rad = 0.08 + crouch * np.where(IS_GOALIE, 0.6, 0.95)
    sway = effort * np.sin(posture.stride_rad)
    pelvis = joints[Joint.PELVIS] = point(-0.2 * crouch, -0.05 * sway, 1.05 - 0.22 * crouch)
    spine = point(np.sin(pitch_rad), -0.12 * sway, np.cos(pitch_rad))
    neck = joints[Joint.NECK] = pelvis + 0.5 * spine
    joints[Joint.HEAD] = neck + 0.14 * spine + point(0.02, 0, 0.11)
    joints[Joint.CHIN] = joints[Joint.HEAD] + point(0.035, 0, -0.085)

    bearing_rad = stick_side * posture.stick_rad + 0.3 * sway
    reach = point(np.cos(bearing_rad), np.sin(bearing_rad), 0)
    butt = pelvis + point(0.22 + 0.2 * crouch, -0.24 * stick_side, 0.02)
    heel = reach * np.where(IS_GOALIE, 0.6, 1.35) + point(0, 0, 0.03)
    blade = point(np.cos(bearing_rad + stick_side), np.sin(bearing_rad + stick_side), 0)
    joints[Joint.BUTT], joints[Joint.HEEL], joints[Joint.TIP] = butt, heel, heel + 0.3 * blade

    for offset, side in enumerate((1, -1)):
        push = effort * (0.5 + 0.5 * side * np.sin(posture.stride_rad)) ** 2
        lift_m = 0.14 * push * np.maximum(-side * np.cos(posture.stride_rad), 0)
        hip = pelvis + point(0, 0.1 * side, -0.03)
        ankle = point(
            0.15 * effort - 0.6 * push + 0.12 * side * stick_side,
            side * (posture.stance_m + 0.35 * push),
            0.14 + lift_m,
        )
        bend_m = np.sqrt(np.maximum(_SHIN_M**2 - ((hip - ankle) ** 2).sum(axis=0) / 4, 0))
        shoulder = neck - 0.03 * spine + point(0.05 * side * sway, 0.19 * side, 0)
        swinging = shoulder + point(0.15 + 0.3 * side * sway, 0.17 * side, -0.5)
        on_shaft = butt + 0.28 * (heel - butt)
        lower_hand = np.where(IS_GOALIE, swinging + point(0.15, 0.1 * side, 0.1), on_shaft)
        lower_hand += (swinging - lower_hand) * (2 * effort - 1).clip(0)  # sprinters let go
        hand = np.where(IS_OFFICIAL, swinging, np.where(side == stick_side, lower_hand, butt))
        elbow_out_m = side * np.where(IS_OFFICIAL, 0.06, 0.19)
        joints[Joint.HIP + offset] = hip
        joints[Joint.KNEE + offset] = (hip + ankle) / 2 + point(bend_m, 0, 0.2 * bend_m)
        joints[Joint.ANKLE + offset] = ankle
        joints[Joint.TOE + offset] = ankle + point(0.16, side * (0.03 + 0.08 * push), -0.09)
        joints[Joint.SHOULDER + offset] = shoulder
        joints[Joint.ELBOW + offset] = (shoulder + hand) / 2 + point(-0.09, elbow_out_m, 0)
        joints[Joint.HAND + offset] = hand
    return joints.swapaxes(0, 1)
