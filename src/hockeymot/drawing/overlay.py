"""Tracks drawn over a clip: boxes, ids, trails and a rink map."""

import colorsys
from collections.abc import Iterator
from itertools import repeat

import cv2
import numpy as np

from hockeymot.boxes import footpoints
from hockeymot.clip import BoxTable, Clip
from hockeymot.detections import Detections
from hockeymot.drawing.rink_map import RinkMap
from hockeymot.drawing.trails import Trails
from hockeymot.errors import InputError
from hockeymot.rink.homography import camera_motions, rink_positions

_BACKGROUND = 232
_FILLED_OPACITY = 0.4
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def annotate(clip: Clip, tracks: BoxTable) -> Iterator[np.ndarray]:
    """Every frame of the clip as a (height, width, 3) BGR picture with the tracks drawn on it.

    With homographies, trails stay on the ice as the camera moves, and a map shows `rink_xy`, or
    the projected footpoints if the tracks have none.
    """
    if tracks.boxes.track_ids is None and len(tracks):
        raise InputError("only tracks can be drawn, and these boxes have no track_ids")
    width, height = clip.image_size
    pictures = (
        repeat(np.full((height, width, 3), _BACKGROUND, np.uint8), clip.length)
        if clip.pictures is None
        else clip.pictures.read(range(1, clip.length + 1))
    )
    rink_map, motions = None, None
    if clip.homographies is not None:
        rink_map, motions = RinkMap(clip.image_size), camera_motions(clip.homographies)
        if tracks.boxes.rink_xy is None:
            tracks = tracks[tracks.frames <= clip.length]
            tracks = tracks.replace(rink_xy=rink_positions(tracks, clip.homographies))
    scale = max(height / 720, 0.6)  # of lines and text, which must stay legible when small
    trails = Trails()
    for index, (source, boxes) in enumerate(
        zip(pictures, tracks.by_frame(clip.length), strict=True)
    ):
        picture = source.copy()
        ids = np.empty(0, np.int64) if boxes.track_ids is None else boxes.track_ids
        motion = None if motions is None else motions[index]
        trails.advance(footpoints(boxes.xyxy), ids, index / clip.fps, motion)
        trails.draw(picture, track_colour, 3 * scale)
        _draw_boxes(picture, boxes, ids, scale)
        if rink_map is not None and boxes.rink_xy is not None:
            rink_map.draw(
                picture, boxes.rink_xy, [track_colour(track_id) for track_id in ids.tolist()]
            )
        yield picture


def track_colour(track_id: int) -> tuple[int, int, int]:
    """A BGR colour that stands out on ice. Close ids get distant hues."""
    value = (0.86, 0.62)[track_id // 5 % 2]  # ids five apart have the most alike hues
    red, green, blue = colorsys.hsv_to_rgb(track_id * _GOLDEN_RATIO % 1, 0.9, value)
    return round(255 * blue), round(255 * green), round(255 * red)


def _draw_boxes(picture: np.ndarray, boxes: Detections, ids: np.ndarray, scale: float) -> None:
    size = np.array(picture.shape[1::-1])
    in_picture = ((boxes.xyxy[:, 2:] >= 0) & (boxes.xyxy[:, :2] <= size)).all(axis=1)
    filled = np.zeros(len(boxes), bool) if boxes.source_index is None else boxes.source_index < 0
    corners = np.rint(boxes.xyxy.clip(0, np.tile(size - 1, 2))).astype(int)
    if (filled & in_picture).any():
        layer = picture.copy()
        _draw_tagged(layer, corners[filled & in_picture], ids[filled & in_picture], scale)
        cv2.addWeighted(layer, _FILLED_OPACITY, picture, 1 - _FILLED_OPACITY, 0, dst=picture)
    _draw_tagged(picture, corners[~filled & in_picture], ids[~filled & in_picture], scale)


def _draw_tagged(picture: np.ndarray, corners: np.ndarray, ids: np.ndarray, scale: float) -> None:
    """All the boxes and then all the ids, so that no line crosses an id."""
    tracks = list(zip(corners.tolist(), ids.tolist(), strict=True))
    line_px, pad_px = round(2 * scale), round(4 * scale)
    for box, track_id in tracks:
        cv2.rectangle(picture, box[:2], box[2:], track_colour(track_id), line_px)
    for box, track_id in tracks:
        colour, text = track_colour(track_id), str(track_id)
        (width, height), _ = cv2.getTextSize(text, _FONT, 0.6 * scale, line_px)
        width, height = width + 2 * pad_px, height + 2 * pad_px
        left, top = min(box[0] - line_px // 2, picture.shape[1] - width), max(box[1] - height, 0)
        cv2.rectangle(picture, (left, top), (left + width, top + height), colour, cv2.FILLED)
        ink = (0, 0, 0) if np.dot(colour, (0.11, 0.59, 0.3)) > 135 else (255, 255, 255)
        baseline = (left + pad_px, top + height - pad_px)
        cv2.putText(picture, text, baseline, _FONT, 0.6 * scale, ink, line_px, cv2.LINE_AA)
