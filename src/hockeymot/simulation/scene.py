"""One play and its filming, as a function of time. Labels and pictures are both read from it."""

from dataclasses import dataclass

import numpy as np

from hockeymot.simulation import body, camera
from hockeymot.simulation.roster import Roster, draft
from hockeymot.simulation.signals import STEP_S, resample
from hockeymot.simulation.skating import skate

_WARM_UP_S = 4.0  # so that a clip opens on play in full flow


@dataclass(frozen=True, eq=False)
class Scene:
    """`postures` is (steps, fields of `body.Posture`, PEOPLE) and `puck` (steps,) complex."""

    seed: int
    roster: Roster
    postures: np.ndarray
    puck: np.ndarray
    camera: camera.Camera

    def posture(self, times_s: np.ndarray) -> body.Posture:
        """(T, PEOPLE) postures, true positions on the ice among them."""
        return body.Posture(*resample(self.postures, times_s + _WARM_UP_S).swapaxes(0, 1))

    def skeletons_m(self, times_s: np.ndarray) -> np.ndarray:
        """(T, PEOPLE, joints, 3)"""
        return body.skeletons(self.posture(times_s), self.roster)

    def puck_m(self, times_s: np.ndarray) -> np.ndarray:
        """(T, 3)"""
        puck = resample(self.puck, times_s + _WARM_UP_S)
        return np.column_stack([puck.real, puck.imag, np.zeros(len(puck))])

    def projections(self, times_s: np.ndarray, image_size: tuple[int, int]) -> np.ndarray:
        """(T, 3, 4), as in `camera.projections`."""
        aims = resample(self.camera.aims, times_s + _WARM_UP_S)
        return camera.projections(self.camera.position_m, aims, image_size)


def stage(seed: int, duration_s: float) -> Scene:
    """The scene of this seed. A longer one begins with the shorter one."""
    drafting, playing, posing, filming = np.random.default_rng(seed).spawn(4)
    roster = draft(drafting)
    play = skate(playing, roster, steps=int((_WARM_UP_S + duration_s + 0.5) / STEP_S))
    postures = np.stack(body.postures(posing, roster, play), axis=1)
    return Scene(seed, roster, postures, play.puck, camera.film(filming, play))
