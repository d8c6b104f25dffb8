"""The people of labelled clips and stills, cut out with their surroundings and held in memory."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hockeymot.appearance.crops import frames_with_boxes
from hockeymot.boxes import areas, intersections
from hockeymot.clip import BoxTable, Clip
from hockeymot.data.yolo import read_yolo
from hockeymot.errors import InputError
from hockeymot.progress import progress_bar

MARGIN = 0.2  # of a box's size, on each side: room to jitter it
MIN_SIDE_PX = 4
MAX_OVERSAMPLING = 2  # patch pixels kept for each pixel of a crop
CLOSE_UP_HEIGHT = 0.5  # of a still; taller boxes are portraits and not play


class Patch(NamedTuple):
    """(H, W, 3) BGR pixels, the (4,) box in them, and its share behind a nearer person's box."""

    pixels: np.ndarray
    xyxy: np.ndarray
    hidden: float


class Scene(NamedTuple):
    """The people of one picture, by id. They are surely different people."""

    time_s: float
    people: dict[int, Patch]


def cut_scene(
    picture: np.ndarray, xyxy: np.ndarray, ids: np.ndarray, crop_size: tuple[int, int]
) -> dict[int, Patch]:
    """Patches by id, without specks and without ids that two boxes claim."""
    limits = np.tile(picture.shape[1::-1], 2)
    xyxy = xyxy.clip(0, limits)
    sizes = xyxy[:, 2:] - xyxy[:, :2]
    usable = (sizes.min(axis=1) >= MIN_SIDE_PX) & ((ids[:, None] == ids).sum(axis=1) == 1)
    covered = intersections(xyxy, xyxy) * (xyxy[:, 3] > xyxy[:, 3, None])
    hidden = covered.max(axis=1, initial=0) / areas(xyxy).clip(1)
    regions = np.rint(xyxy + MARGIN * np.hstack([-sizes, sizes])).clip(0, limits).astype(int)
    people = {}
    for row in np.flatnonzero(usable):
        x1, y1, x2, y2 = regions[row]
        full = np.array([x2 - x1, y2 - y1])
        shrink = np.minimum(1, MAX_OVERSAMPLING * np.array(crop_size[::-1]) / sizes[row])
        kept = np.rint(full * shrink).astype(int)
        pixels = cv2.resize(picture[y1:y2, x1:x2], kept.tolist(), interpolation=cv2.INTER_AREA)
        box = (xyxy[row] - [x1, y1, x1, y1]) * np.tile(kept / full, 2)
        people[int(ids[row])] = Patch(pixels, box, float(hidden[row]))
    return people


def labels_of(clip: Clip) -> BoxTable:
    """The clip's labels, if it has all that training needs."""
    if clip.labels is None or clip.labels.boxes.track_ids is None:
        raise InputError(f"{clip.name}: training an encoder needs boxes labelled with ids")
    if clip.pictures is None:
        raise InputError(f"{clip.name}: training an encoder needs the clip's frames")
    return clip.labels


def read_clips(
    clips: Sequence[Clip], crop_size: tuple[int, int], frames_per_s: float, max_crops: int
) -> list[list[Scene]]:
    """Each clip's scenes at about this rate, or at a lower one to stay near `max_crops`."""
    steps = [max(1, round(clip.fps / frames_per_s)) for clip in clips]
    crops = sum(len(labels_of(clip)) / step for clip, step in zip(clips, steps, strict=True))
    thinning = max(1, crops / max_crops)
    return [
        _read_clip(clip, math.ceil(step * thinning), crop_size)
        for clip, step in zip(
            progress_bar(clips, "Cutting out players", "clip"), steps, strict=True
        )
    ]


def _read_clip(clip: Clip, step: int, crop_size: tuple[int, int]) -> list[Scene]:
    labels = labels_of(clip)
    sampled = labels[(labels.frames - labels.frames[:1]) % step == 0]
    scenes = []
    for frame, picture, boxes in frames_with_boxes(clip, sampled):
        assert boxes.track_ids is not None
        people = cut_scene(picture, boxes.xyxy, boxes.track_ids, crop_size)
        scenes.append(Scene((frame - 1) / clip.fps, people))
    return scenes


def read_stills(
    folder: Path, classes: Collection[str], crop_size: tuple[int, int]
) -> dict[Path, Scene]:
    """The scenes of a YOLO dataset by picture. Ids mean nothing beyond their own still."""
    scenes = {}
    for still in progress_bar(read_yolo(folder), "Reading stills", "still"):
        xyxy = still.xyxy[np.isin(still.classes, list(classes))]
        xyxy = xyxy[xyxy[:, 3] - xyxy[:, 1] < CLOSE_UP_HEIGHT]
        if len(xyxy):
            picture = still.picture()
            xyxy = xyxy * np.tile(picture.shape[1::-1], 2)
            people = cut_scene(picture, xyxy, np.arange(len(xyxy)), crop_size)
            scenes[still.path] = Scene(0, people)
    if not any(len(scene.people) > 1 for scene in scenes.values()):
        raise InputError(f"{folder}: no still shows two people of the classes {list(classes)}")
    return scenes
