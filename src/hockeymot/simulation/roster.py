"""Who is on the ice. Every per-person array in the simulator has these rows."""

from dataclasses import dataclass

import numpy as np

from hockeymot.detections import ROLES

PEOPLE = 16
SKATERS = slice(0, 10)  # five a team: centre, two wings, two defence
GOALIES = slice(10, 12)
OFFICIALS = slice(12, 16)  # two referees, then two linesmen
REFEREES = slice(12, 14)

TEAMS = np.array([0] * 5 + [1] * 5 + [0, 1] + [-1] * 4)
ROLE_INDEX = np.repeat([ROLES.index(role) for role in ("skater", "goalie", "official")], [10, 2, 4])
IS_GOALIE = np.equal(ROLE_INDEX, ROLES.index("goalie"))
IS_OFFICIAL = np.equal(ROLE_INDEX, ROLES.index("official"))


@dataclass(frozen=True, eq=False)
class Roster:
    """What stays the same about each person, as (PEOPLE,) arrays.

    Attributes:
        stature, bulk: height and girth as multiples of an average player's.
        stick_side: 1 for a left shot, -1 for a right one.
        stoop: how much lower than most this person skates, in units of a full crouch.
    """

    numbers: np.ndarray
    stature: np.ndarray
    bulk: np.ndarray
    stick_side: np.ndarray
    stoop: np.ndarray
    top_speed_m_s: np.ndarray


def draft(rng: np.random.Generator) -> Roster:
    stature = rng.normal(1, 0.03, PEOPLE).clip(0.92, 1.09)
    return Roster(
        numbers=rng.choice(np.arange(2, 99), PEOPLE, replace=False),
        stature=stature,
        bulk=stature * rng.uniform(0.94, 1.06, PEOPLE),
        stick_side=np.where(rng.random(PEOPLE) < 0.62, 1, -1),
        stoop=rng.normal(0, 0.07, PEOPLE),
        top_speed_m_s=rng.uniform(8.5, 10.5, PEOPLE)
        * np.select([IS_GOALIE, IS_OFFICIAL], [0.3, 0.8], 1),
    )
