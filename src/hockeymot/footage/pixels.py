"""A decoder's frames as upright, progressive BGR pictures."""

import threading
from fractions import Fraction

import av
import av.filter
import cv2
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

_UNTAGGED = 2  # FFmpeg's AVCOL_SPC_UNSPECIFIED
_MOST_SD_ROWS = 576


class PixelConverter:
    """Converts the frames of one video, from any thread. The first frame fixes size and rotation.

    Attributes:
        size: (width, height) of the upright picture.
        transposed: whether the picture is stored on its side.
    """

    def __init__(self, first: av.VideoFrame) -> None:
        matrix = first.side_data.get(Type.DISPLAYMATRIX)
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5] if matrix else (1, 0, 0, 0, 1)
        self.transposed = bool(abs(b) > abs(a))
        self._mirrored = (c < 0, b < 0) if self.transposed else (a < 0, d < 0)
        self.size = (first.height, first.width) if self.transposed else (first.width, first.height)
        self._lock = threading.Lock()  # scalers and filters hold state
        self._scalers: dict[tuple[int, int], VideoReformatter] = {}
        self._field_filter: tuple[tuple, av.filter.Graph] | None = None

    def picture(self, frame: av.VideoFrame, size: tuple[int, int] | None = None) -> np.ndarray:
        """(height, width, 3) BGR at this (width, height), by default `self.size`."""
        size = size or self.size
        width, height = size[::-1] if self.transposed else size
        with self._lock:
            # Players take untagged HD for BT.709; FFmpeg would take it for BT.601.
            untagged_hd = frame.colorspace == _UNTAGGED and frame.height > _MOST_SD_ROWS
            scaler = self._scalers.setdefault(size, VideoReformatter())
            picture: np.ndarray = scaler.reformat(
                self._top_field(frame) if frame.interlaced_frame else frame,
                width,
                height,
                "bgr24",
                src_colorspace=Colorspace.ITU709 if untagged_hd else None,
                interpolation=Interpolation.AREA,
                threads=1,
            ).to_ndarray()
        if self.transposed:
            picture = cv2.transpose(picture)
        for axis, mirrored in zip((1, 0), self._mirrored, strict=True):
            if mirrored:
                picture = cv2.flip(picture, axis)
        return np.ascontiguousarray(picture)

    def _top_field(self, frame: av.VideoFrame) -> av.VideoFrame:
        """One field shows one instant, and unlike a smarter filter it needs no other frame."""
        layout = (frame.width, frame.height, frame.format.name)
        if self._field_filter is None or self._field_filter[0] != layout:
            graph = av.filter.Graph()
            source = graph.add_buffer(
                width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
            )
            graph.link_nodes(source, graph.add("field"), graph.add("buffersink")).configure()
            self._field_filter = layout, graph
        graph = self._field_filter[1]
        graph.vpush(frame)
        return graph.vpull()
