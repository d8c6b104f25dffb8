"""Labelled pictures for the detector, from clips and from stills, shrunk and held in memory."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from hockeymot.appearance.crops import frames_with_boxes
from hockeymot.clip import Clip
from hockeymot.data.yolo import Still
from hockeymot.detection.cells import input_scale
from hockeymot.detections import ROLES
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.progress import progress_bar
from hockeymot.training.detector_recipe import ClassNames

log = logging.getLogger(__name__)

# Columns of a table of people, after the four corners.
ROLE, QUALITY = 4, 5
# A rough box shows that somebody is there but not his outline; an ignored one shows nothing.
ABSENT, IGNORED, ROUGH, EXACT = range(4)
ROUGH_PREFIX = "rough_"
_KEPT_SCALE = 1.35  # of the network's input: detail for the views that zoom in
_LEAST_SIDE_PX = 2


@dataclass(frozen=True, eq=False)
class Labelled:
    """(H, W, 3) BGR pixels and their (N, 6) people: corners, `ROLE` or -1, and `QUALITY`."""

    name: str
    pixels: np.ndarray
    people: np.ndarray

    @classmethod
    def shrunk(cls, name: str, pixels: np.ndarray, people: np.ndarray) -> "Labelled":
        people = people.astype(np.float32)
        people[:, :4] = people[:, :4].clip(0, np.tile(pixels.shape[1::-1], 2))
        if (scale := _KEPT_SCALE * input_scale(pixels)) < 1:
            pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            people[:, :4] *= scale
        return cls(name, pixels, people[(people[:, 2:4] - people[:, :2]).min(1) >= _LEAST_SIDE_PX])

    def boxes(self, least_quality: int = ROUGH) -> np.ndarray:
        return self.people[self.people[:, QUALITY] >= least_quality, :4]


def from_clips(clips: Sequence[Clip], frames_per_s: float, most: int) -> list[Labelled]:
    """The clips' labelled frames at about this rate, or at a lower one to stay within `most`."""
    wanted = []
    for number, clip in enumerate(clips):
        if clip.pictures is None or clip.labels is None:
            raise InputError(f"{clip.name}: training a detector needs the clip's frames and boxes")
        frames = np.unique(clip.labels.frames)
        _, firsts = np.unique(((frames - 1) * frames_per_s / clip.fps).astype(int), True)
        wanted += [(number, frame) for frame in frames[firsts]]
    chosen = np.reshape(wanted, (-1, 2))[_spread(len(wanted), most)]
    pictures = []
    for number, clip in enumerate(progress_bar(clips, "Reading clips", "clip")):
        assert clip.labels is not None
        labels = clip.labels[np.isin(clip.labels.frames, chosen[chosen[:, 0] == number, 1])]
        for frame, pixels, boxes in frames_with_boxes(clip, labels):
            people = _table(boxes.xyxy, -1 if boxes.roles is None else boxes.roles, EXACT)
            for others in filter(None, (clip.distractors, clip.uncounted)):
                ignored = others[others.frames == frame].boxes.xyxy
                people = np.vstack([people, _table(ignored, -1, IGNORED)])
            pictures.append(Labelled.shrunk(clip.name, pixels, people))
    return pictures


def from_stills(stills: Sequence[Still], names: ClassNames, most: int) -> list[Labelled]:
    meanings = _meanings(names)
    if background := {name for s in stills for name in s.classes if name.lower() not in meanings}:
        log.info("These classes count as background: %s.", ", ".join(sorted(background)))
    pictures = []
    for index in progress_bar(_spread(len(stills), most), "Reading stills", "still"):
        still, pixels = stills[index], stills[index].picture()
        kinds = [meanings.get(name.lower(), (-1, ABSENT)) for name in still.classes]
        people = _table(still.xyxy * np.tile(pixels.shape[1::-1], 2), *np.reshape(kinds, (-1, 2)).T)
        pictures.append(
            Labelled.shrunk(still.path.name, pixels, people[people[:, QUALITY] != ABSENT])
        )
    return pictures


def pictures_fingerprint(pictures: Sequence[Labelled]) -> str:
    return fingerprint(*(part for one in pictures for part in (one.name, one.pixels, one.people)))


def _meanings(names: ClassNames) -> dict[str, tuple[int, int]]:
    """The role and quality that each class name stands for."""
    roles = {name: index for index, role in enumerate(ROLES) for name in getattr(names, role)}
    meanings = {name.lower(): (-1, IGNORED) for name in names.ignored}
    for name, role in (dict.fromkeys(names.any_role, -1) | roles).items():
        meanings |= {name.lower(): (role, EXACT), ROUGH_PREFIX + name.lower(): (role, ROUGH)}
    return meanings


def _table(xyxy: np.ndarray, roles: np.ndarray | int, qualities: np.ndarray | int) -> np.ndarray:
    people = np.empty((len(xyxy), 6))
    people[:, :4], people[:, ROLE], people[:, QUALITY] = xyxy, roles, qualities
    return people


def _spread(count: int, most: int) -> np.ndarray:
    if count > most:
        log.info("Taking %d of %d pictures; see detector_training.max_pictures.", most, count)
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
