"""Writing video that plays in a browser."""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from hockeymot.errors import InputError
from hockeymot.files import whole_file

# Untagged colours are guessed from the picture's size, and players guess differently.
_BT709_TAGS = {"colorspace": "bt709", "color_primaries": "bt709", "color_trc": "bt709"}
_LEAST_TICKS_A_SECOND = 90_000


def write_video(
    path: Path,
    pictures: Iterable[np.ndarray],
    fps: float,
    times_s: np.ndarray | None = None,
    pixel_aspect: float = 1.0,
) -> None:
    """Encode (height, width, 3) BGR pictures as an H.264 MP4, one at a time.

    Pictures follow each other at `fps`, or at ascending `times_s`, of which the first becomes 0.
    yuv420p needs even sizes, so an odd one gains a copy of its last row or column.
    """
    if not 0 < fps < np.inf:
        raise InputError(f"cannot write {path}: fps must be positive, not {fps}")
    remaining = iter(pictures)
    first = next(remaining, None)
    if first is None:
        raise InputError(f"cannot write {path}: there are no pictures")
    height, width = first.shape[:2]
    padding = ((0, height % 2), (0, width % 2), (0, 0))
    with (
        whole_file(path) as scratch,
        av.open(scratch, "w", format="mp4", options={"movflags": "+faststart"}) as container,
    ):
        rate = Fraction(float(fps)).limit_denominator(1001)  # NTSC rates are n / 1001
        options = {"preset": "superfast", "crf": "23", **_BT709_TAGS}
        stream = container.add_stream("libx264", rate=rate, options=options)
        codec = stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2
        codec.pix_fmt, codec.thread_type = "yuv420p", "FRAME"
        codec.thread_count = 4  # x264's bytes depend on it, and its default on the machine
        ticks_a_frame = math.ceil(_LEAST_TICKS_A_SECOND / rate.numerator) * rate.denominator
        tick_s = stream.time_base = codec.time_base = 1 / (rate * ticks_a_frame)
        codec.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(1000)
        reformatter, tick = VideoReformatter(), -1
        for number, picture in enumerate(chain([first], remaining), 1):
            if picture.shape != (height, width, 3):
                raise InputError(
                    f"cannot write {path}: picture {number} has shape {picture.shape}, "
                    f"not {(height, width, 3)}"
                )
            even = np.pad(picture, padding, mode="edge") if height % 2 or width % 2 else picture
            frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(even), format="bgr24")
            frame = reformatter.reformat(frame, format="yuv420p", dst_colorspace=Colorspace.ITU709)
            time_s = (number - 1) / rate if times_s is None else times_s[number - 1] - times_s[0]
            tick = max(round(float(time_s) / tick_s), tick + 1)
            frame.pts, frame.time_base, frame.duration = tick, tick_s, ticks_a_frame
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
