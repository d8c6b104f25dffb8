"""Placing a shot's frames on the rink."""

import logging
import math
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hockeymot.boxes import footpoints
from hockeymot.files import fingerprint
from hockeymot.io.weights import SHIPPED
from hockeymot.rink import camera as cam
from hockeymot.rink.carrying import Belief, carry
from hockeymot.rink.curves import lifted
from hockeymot.rink.evidence import Evidence, RinkReader
from hockeymot.rink.fitting import ODDITIES
from hockeymot.rink.homography import project
from hockeymot.rink.markings import Rink
from hockeymot.rink.solving import solve_frames, to_rink
from hockeymot.rink.tripod import camera_of, steadied
from hockeymot.runtime import Device

log = logging.getLogger(__name__)

WEIGHTS = SHIPPED / "rink.safetensors"
_KEY_STEP_S = 0.28
_KEYS_AT_ONCE = 60
_ANCHOR_DOUBT_M = 0.01
_LARGEST_DOUBT_M, _LARGEST_DISAGREEMENT_M = 0.6, 1.5  # once carried by the camera's motion
_NOTABLY_WIDER_M = 2.5
_PERSON_M = (1.0, 2.8)  # the median box's height, from crouching children to loose boxes


class Registration(NamedTuple):
    """(N, 3, 3) from pixels to rink metres, NaN where unsolved; and (N,) from 0 to 1."""

    homographies: np.ndarray
    confidence: np.ndarray


@dataclass(slots=True)
class _Frame:
    motion: np.ndarray | None
    anchor: Belief | None
    fix: Belief | None = None
    camera: np.ndarray | None = None  # of the anchor or the fix


class _Key(NamedTuple):
    frame: _Frame
    evidence: Evidence
    people_xyxy: np.ndarray


class Registrar:
    """Solves key frames with the rink network, and carries them to the rest by the camera's motion.

    Attributes:
        identity: a hash that changes with whatever its results depend on.
    """

    def __init__(self, rink: Rink, device: Device = "auto", weights: Path = WEIGHTS) -> None:
        self._rink, self._reader = rink, RinkReader(weights, device)
        sources = sorted(Path(__file__).parent.glob("*.py"))
        self.identity = fingerprint(self._reader.identity, repr(rink), *sources)
        self._frames: list[_Frame] = []
        self._keys: list[_Key] = []
        self._next_key_s = -math.inf
        self._to_pixels = np.eye(3)
        self._has_warned = False

    def add(
        self,
        picture: np.ndarray,
        time_s: float,
        motion: np.ndarray | None,
        people_xyxy: np.ndarray,
        anchor: np.ndarray | None = None,
        shows_ice: bool = True,
    ) -> None:
        """The next frame of the current shot, about 0.1 s after the last.

        Args:
            picture: BGR, without a letterbox.
            motion: (3, 3) from the last picture's pixels to this one's, if known.
            people_xyxy: (N, 4) boxes of the people on the ice, if any.
            anchor: the user's own (3, 3) homography for this frame. Wherever the camera's motion
                can carry it, it takes the network's place.
            shows_ice: False spares the network a crowd shot, an advert or a fade.
        """
        height, width = picture.shape[:2]
        to_pixels = self._to_pixels = cam.view_to_pixels((width, height), height / width)
        to_view = np.linalg.inv(to_pixels)
        frame = _Frame(
            None if motion is None or not self._frames else to_view @ motion @ to_pixels,
            None if anchor is None else Belief(anchor @ to_pixels, _ANCHOR_DOUBT_M),
        )
        self._frames.append(frame)
        if frame.anchor:
            frame.camera, self._next_key_s = camera_of(frame.anchor.homography), math.inf
        elif frame.motion is None:
            self._next_key_s = time_s
        if shows_ice and time_s >= self._next_key_s:
            self._next_key_s = time_s + _KEY_STEP_S
            if evidence := self._reader.read(picture):
                corners = project(to_view, np.reshape(people_xyxy, (-1, 2)))
                self._keys.append(_Key(frame, evidence, corners.reshape(-1, 4)))
            if len(self._keys) == 2 * _KEYS_AT_ONCE:  # so that a shot never ends with just a few
                self._solve_keys(_KEYS_AT_ONCE)

    def finish_shot(self) -> Registration:
        """For the frames added since the last call."""
        self._solve_keys(len(self._keys))
        frames, self._frames = self._frames, []
        homographies, confidence = np.full((len(frames), 3, 3), np.nan), np.zeros(len(frames))
        to_view = np.linalg.inv(self._to_pixels)
        starts = [i for i, frame in enumerate(frames) if frame.motion is None]
        for start, stop in pairwise([*starts, len(frames)]):
            for i, belief in enumerate(_carried(frames[start:stop]), start):
                if belief:
                    homographies[i] = belief.homography / belief.homography[2, 2] @ to_view
                    confidence[i] = 1 / (1 + belief.doubt_m / _LARGEST_DOUBT_M)
        return Registration(homographies, confidence)

    def _solve_keys(self, count: int) -> None:
        keys, self._keys = self._keys[:count], self._keys[count:]
        solutions = solve_frames(self._rink, [key.evidence for key in keys])
        for key, solution in zip(keys, solutions, strict=True):
            if solution.is_sure and _people_fit(solution.state, key.people_xyxy):
                key.frame.fix = Belief(to_rink(solution.state), solution.doubt_m)
                key.frame.camera = solution.state[: ODDITIES.start]
                self._check_width(2 * solution.state[ODDITIES][-1])

    def _check_width(self, wider_m: float) -> None:
        if abs(wider_m) > _NOTABLY_WIDER_M and not self._has_warned:
            self._has_warned = True
            width_m, name = 2 * self._rink.half_width_m, self._rink.name
            message = "The rink seems %.0f m wide, but rink=%s is %.0f m; check rink=."
            log.warning(message, width_m + wider_m, name, width_m)


def _carried(run: list[_Frame]) -> list[Belief | None]:
    """For frames that the camera's motion joins without a break."""
    anchored = any(frame.anchor for frame in run)
    fixes = [frame.anchor if anchored else frame.fix for frame in run]
    if not any(fixes):
        return fixes
    cameras = [frame.camera if fix else None for frame, fix in zip(run, fixes, strict=True)]
    motions = steadied(np.array([frame.motion for frame in run[1:]]).reshape(-1, 3, 3), cameras)
    if anchored:
        return list(carry(motions, fixes, math.inf))
    beliefs = carry(motions, fixes, _LARGEST_DISAGREEMENT_M)
    return [belief if belief and belief.doubt_m <= _LARGEST_DOUBT_M else None for belief in beliefs]


def _people_fit(state: np.ndarray, xyxy: np.ndarray) -> bool:
    """Whether boxes in view coordinates come out about as tall as people, if there are several."""
    if len(xyxy) < 3:
        return True
    feet = footpoints(xyxy)
    a_metre_up = cam.see(cam.projection(state), lifted(project(to_rink(state), feet), 1.0))
    heights_m = (xyxy[:, 3] - xyxy[:, 1]) / (feet - a_metre_up)[:, 1]
    return bool(_PERSON_M[0] < np.median(heights_m) < _PERSON_M[1])
