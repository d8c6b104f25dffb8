"""What happens to the puck, and where that makes everybody want to be.

Points on the ice are complex numbers, x + iy in metres.
"""

import numpy as np

from hockeymot.rink.markings import NHL
from hockeymot.simulation.roster import GOALIES, OFFICIALS, PEOPLE, SKATERS, TEAMS
from hockeymot.simulation.signals import STEP_S

_ATTACK_DIRECTION = (1, -1)  # along x, by team
_REACH_M = 1.3
_PUCK_DRAG_PER_S = 0.45
_BOARDS_RESTITUTION = 0.35
_TAKEAWAYS_PER_S = 0.55  # while an opponent is within reach of the carrier

# Places of the centre, wings and defence for a team that attacks towards +x.
_RUSH_AROUND_PUCK = np.array([-3, 5 + 8j, 1 - 8j, -10 + 5j, -13 - 5j])
_RETREAT_AROUND_PUCK = np.array([-3, 6 + 6j, 3 - 6j, -10 + 3.5j, -12 - 3.5j])
_ROAMING_M = np.array([3.6, 3.6, 3.6, 2.3, 2.3])
_ATTACKING_ZONE = np.array([24.5, 21 + 8j, 21 - 8j, 7 + 8j, 7 - 8j])
_DEFENDING_ZONE = np.array([-20, -13 + 5j, -13 - 5j, -24.5 + 2j, -24.5 - 2j])


def inside_boards(points: np.ndarray, margin_m: float) -> np.ndarray:
    return NHL.nearest_inside(points.view(float).reshape(-1, 2), margin_m).view(complex)[:, 0]


class Game:
    """The puck, which is either carried or loose, and the team that last had it."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self.puck = complex(rng.uniform(-20, 20), rng.uniform(-9, 9))
        self._puck_velocity = 0j
        self._attackers = int(rng.integers(2))
        self._carrier: int | None = None
        self._wait_s = 0.0  # until the carrier lets go, or until a loose puck can be taken
        self._lane_y_m = 0.0

    def advance(self, positions: np.ndarray, velocities: np.ndarray) -> None:
        """Move the puck by one step, given the (PEOPLE,) positions and velocities."""
        self._wait_s -= STEP_S
        gaps_m = np.abs(positions[SKATERS] - self.puck)
        if self._carrier is None:
            self._slide()
            if self._wait_s <= 0 and gaps_m.min() < _REACH_M:
                self._take(int(gaps_m.argmin()))
            return
        self._puck_velocity = velocities[self._carrier]
        blade = positions[self._carrier] + 0.9 * self._puck_velocity / (
            abs(self._puck_velocity) + 1
        )
        self.puck += 0.7 * (inside_boards(np.array([blade]), 0.1)[0] - self.puck)
        checked = gaps_m[TEAMS[SKATERS] != self._attackers].min() < _REACH_M
        if checked and self._rng.random() < _TAKEAWAYS_PER_S * STEP_S:
            self._send(self.puck + complex(*self._rng.normal(size=2)), self._rng.uniform(2, 7))
        elif self._wait_s <= 0:
            self._play_puck(self._carrier, positions + 0.6 * velocities)

    def targets(self, positions: np.ndarray, whims: np.ndarray) -> np.ndarray:
        """(PEOPLE,) places to skate to. `whims` are (PEOPLE,) personal offsets of about 1 m."""
        ahead = self.puck + 0.5 * self._puck_velocity
        targets = np.empty(PEOPLE, complex)
        for team, direction in enumerate(_ATTACK_DIRECTION):
            own = slice(5 * team, 5 * team + 5)
            places = direction * _formation(direction * ahead, team == self._attackers)
            places += _ROAMING_M * whims[own]
            if self._carrier is None or team != self._attackers:
                places[np.abs(positions[own] - ahead).argmin()] = ahead
            targets[own] = places
        if self._carrier is not None:
            goal_x_m = _ATTACK_DIRECTION[self._attackers] * NHL.goal_line_x_m
            targets[self._carrier] = complex(goal_x_m, self._lane_y_m) + 2 * whims[self._carrier]
        targets[GOALIES] = [_goalie_place(self.puck, -way) for way in _ATTACK_DIRECTION]
        targets[OFFICIALS] = _official_places(ahead.real) + 1.2 * whims[OFFICIALS]
        return inside_boards(targets, 0.5)

    def _take(self, skater: int) -> None:
        self._carrier, self._attackers = skater, int(TEAMS[skater])
        self._wait_s = self._rng.uniform(0.7, 4)
        self._lane_y_m = float(np.clip(self.puck.imag + self._rng.normal(0, 6), -12, 12))

    def _play_puck(self, carrier: int, soon: np.ndarray) -> None:
        direction = _ATTACK_DIRECTION[self._attackers]
        depth_m, choice = direction * self.puck.real, self._rng.random()
        if NHL.blue_line_x_m < depth_m < NHL.goal_line_x_m - 1 and choice < 0.35:  # a shot
            self._send(complex(direction * NHL.goal_line_x_m, self._rng.normal(0, 1)), 26)
        elif depth_m < NHL.blue_line_x_m and choice < 0.2:  # dumped into a corner
            self._send(complex(direction * NHL.goal_line_x_m, self._rng.choice([-11, 11])), 20)
        else:
            mates = np.flatnonzero(TEAMS[SKATERS] == self._attackers).tolist()
            mates.remove(carrier)
            # Outside the attacking zone, a pass mostly goes up the ice.
            gains_m = direction * soon[mates].real * (depth_m < NHL.blue_line_x_m)
            receiver = mates[np.argmax(gains_m + self._rng.normal(0, 5, len(mates)))]
            self._send(soon[receiver], self._rng.uniform(10, 16))

    def _send(self, towards: complex, speed_m_s: float) -> None:
        self._puck_velocity = speed_m_s * np.exp(1j * np.angle(towards - self.puck))
        self._carrier, self._wait_s = None, 0.3

    def _slide(self) -> None:
        self._puck_velocity *= 1 - _PUCK_DRAG_PER_S * STEP_S
        free = self.puck + self._puck_velocity * STEP_S
        self.puck = inside_boards(np.array([free]), 0.1)[0]
        if abs(free - self.puck) > 1e-6:
            normal = (free - self.puck) / abs(free - self.puck)
            outward_m_s = (self._puck_velocity / normal).real
            self._puck_velocity -= (1 + _BOARDS_RESTITUTION) * outward_m_s * normal
        end = np.sign(self.puck.real)
        if abs(self.puck - end * (NHL.goal_line_x_m - 0.3)) < 1.2:  # every shot on goal is saved
            rebound = -end * np.exp(1j * self._rng.uniform(-1.6, 1.6))
            self._send(self.puck + rebound, self._rng.uniform(3, 10))


def _formation(puck: complex, attacking: bool) -> np.ndarray:
    """(5,) places for a team that plays towards +x: round the puck in open ice, set in a zone."""
    around = _RUSH_AROUND_PUCK if attacking else _RETREAT_AROUND_PUCK
    open_ice = around + complex(puck.real, 0.45 * puck.imag)
    open_ice.real = open_ice.real.clip(-25, 25)
    zone = _ATTACKING_ZONE if attacking else _DEFENDING_ZONE
    depth_m = puck.real if attacking else -puck.real
    settled = min(max((depth_m - NHL.blue_line_x_m + 2) / 6, 0), 1)
    return open_ice + settled * (zone + 0.22 * (puck - zone) - open_ice)


def _goalie_place(puck: complex, end: int) -> complex:
    """On the line from the goal to the puck, and against the post when the puck is behind."""
    to_puck = puck - end * NHL.goal_line_x_m
    out = 1.1 * to_puck / (abs(to_puck) + 1)
    return complex(end * (NHL.goal_line_x_m - max(-end * out.real, 0.5)), out.imag)


def _official_places(puck_x_m: float) -> np.ndarray:
    """One referee leads the play and one trails it; the linesmen keep near the blue lines."""
    right_x_m, left_x_m = min(puck_x_m + 17, 27), max(puck_x_m - 17, -27)
    return np.array(
        [
            complex(max(right_x_m, 0), 11 - 0.4 * max(right_x_m - 20, 0)),
            complex(min(left_x_m, 0), -11 + 0.4 * max(-left_x_m - 20, 0)),
            complex(min(max(puck_x_m + 9, -2), NHL.blue_line_x_m), -12),
            complex(max(min(puck_x_m - 9, 2), -NHL.blue_line_x_m), 12),
        ]
    )
