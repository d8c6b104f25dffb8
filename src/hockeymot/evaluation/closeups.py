"""A player and the boxes round him in one frame, cut out of its picture if there is one."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hockeymot.boxes import intersections
from hockeymot.clip import BoxTable, Pictures
from hockeymot.evaluation.metrics import ScoredClip
from hockeymot.evaluation.overlaps import track_ids

SIDE_PX = 192
_BOX_SIZES_A_SIDE = 2.2
_MOST_BOXES = 12
_JPEG_QUALITY = 78


@dataclass
class Closeup:
    """`window` is in source pixels; the boxes are `[id, x1, y1, x2, y2]` in the close-up's."""

    frame: int
    window: list[int]
    labels: list[list[int]]
    tracks: list[list[int]]
    picture: str | None = None


def close_up(scored: ScoredClip, row: int) -> Closeup:
    """Of one labelled box. The window is square, and stays inside the picture."""
    frame, xyxy = int(scored.labels.frames[row]), scored.labels.boxes.xyxy[row]
    size = np.array(scored.clip.image_size)
    side = int(np.clip(_BOX_SIZES_A_SIDE * (xyxy[2:] - xyxy[:2]).max(), 1, size.min()))
    corner = ((xyxy[:2] + xyxy[2:] - side) / 2).clip(0, size - side).astype(int)
    window = np.concatenate([corner, corner + side])

    def seen(table: BoxTable) -> list[list[int]]:
        table = table.within(range(frame, frame + 1))
        boxes, ids = table.boxes.xyxy, track_ids(table)
        rows = np.flatnonzero(intersections(window[None], boxes)[0])
        rows = rows[np.argsort(np.abs(boxes[rows] - xyxy).sum(axis=1))[:_MOST_BOXES]]
        placed = np.rint((boxes[rows] - window[[0, 1, 0, 1]]) * SIDE_PX / side).astype(int)
        return np.column_stack([ids[rows], placed]).tolist()

    return Closeup(frame, window.tolist(), seen(scored.labels), seen(scored.tracks))


def add_pictures(closeups: Sequence[Closeup], pictures: Pictures) -> None:
    """Each frame is read once, and in order."""
    import cv2

    from hockeymot.appearance.crops import cut_crops

    by_frame = defaultdict(list)
    for closeup in closeups:
        by_frame[closeup.frame].append(closeup)
    frames = sorted(by_frame)
    for frame, picture in zip(frames, pictures.read(frames), strict=True):
        windows = np.array([closeup.window for closeup in by_frame[frame]])
        crops = cut_crops(picture, windows, (SIDE_PX, SIDE_PX))
        for closeup, crop in zip(by_frame[frame], crops, strict=True):
            jpeg = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
            closeup.picture = "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
