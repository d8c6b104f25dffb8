"""Opening a video file, and decoding it for as long as it is sound."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.container import Container, InputContainer
from av.stream import Disposition

from hockeymot import limits
from hockeymot.errors import InputError

# Only formats that hold their own pictures. Playlists and concat scripts name other files and
# addresses, and FFmpeg would play any text file as ANSI art.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,wtv,nut,rm,gif,"
    "yuv4mpegpipe,ivf,obu,h264,hevc,m4v,mpegvideo"
)
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
_DURATION_SLACK_S = 0.25
_SHORTEST_HOLE_S = 1.0
# Broadcast captures start anywhere and lose packets, and their decoders recover.
_CAPTURE_FORMATS = {"mpegts", "mpeg", "wtv"}
_MOST_BAD_PACKETS_IN_A_ROW = 30


@contextmanager
def open_stream(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The file's largest moving picture."""
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
    try:
        container = av.open(f"file:{path.resolve()}", container_options=options)
    except av.FFmpegError as error:
        cause = "it is of another kind, or its header or index is missing"
        if isinstance(error, PermissionError):
            cause = "permission to read it is denied"
        elif path.stat().st_size == 0:
            cause = "the file is empty"
        raise InputError(f"{path}: not a video that can be read: {cause}") from error
    with container:
        streams = [s for s in container.streams.video if not s.disposition & _NOT_FOOTAGE]
        if not streams:
            raise InputError(f"{path}: not a video: it holds no moving picture")
        streams = [stream for stream in streams if stream.codec_context is not None]
        if not streams:
            raise InputError(f"{path}: not a video that can be read: its codec is unknown")
        yield container, max(streams, key=lambda s: s.codec_context.width * s.codec_context.height)


def format_name(container: Container) -> str:
    return container.format.name.partition(",")[0]


def is_capture(container: InputContainer) -> bool:
    return format_name(container) in _CAPTURE_FORMATS


def seconds(ticks: int | None, stream: av.stream.Stream) -> float | None:
    base = stream.time_base
    return None if ticks is None or base is None else ticks * base.numerator / base.denominator


def claimed_duration_s(container: InputContainer, stream: av.VideoStream) -> float:
    """0 if the file does not say."""
    # For a cut-off AVI, FFmpeg shortens the duration but keeps the header's count.
    ticks = stream.frames if format_name(container) == "avi" else stream.duration
    return seconds(ticks, stream) or (container.duration or 0) / av.time_base


def frame_rate(stream: av.VideoStream) -> float:
    rates = (stream.average_rate, stream.guessed_rate, stream.codec_context.framerate)
    return next((float(rate) for rate in rates if rate and rate <= limits.HIGHEST_FPS), 25.0)


def stamp_s(frame: av.VideoFrame, stream: av.VideoStream) -> float | None:
    # AVI stores only the order of decoding, from which FFmpeg guesses wrongly for B-frames.
    is_avi = format_name(stream.container) == "avi"
    return seconds(frame.dts if is_avi else frame.best_effort_timestamp, stream)


def decode(
    container: InputContainer, stream: av.VideoStream, skipped_packets: int = 0
) -> Iterator[av.VideoFrame | str]:
    """Frames in the order shown and, at each place that is damaged, a phrase that says how."""
    tolerated = _MOST_BAD_PACKETS_IN_A_ROW if is_capture(container) else 0
    bad_in_a_row = 0
    for packet in _packets(container, stream):
        if skipped_packets:
            skipped_packets -= not isinstance(packet, str)
            continue
        if isinstance(packet, str):
            yield from _drain(stream)
            yield packet
            continue
        frames = None
        if tolerated or not packet.is_corrupt:
            with suppress(av.FFmpegError):
                frames = stream.decode(packet)
        bad_in_a_row = bad_in_a_row + 1 if frames is None else 0
        yield from frames or ()
        if bad_in_a_row == tolerated + 1:
            yield from _drain(stream)
            yield "the file is cut off" if packet.is_corrupt else "the data cannot be decoded"
    yield from _drain(stream)


def _drain(stream: av.VideoStream) -> list[av.VideoFrame]:
    """The frames that the decoder holds back for reordering."""
    frames = []
    with suppress(av.FFmpegError):
        frames = stream.decode(None)
    stream.codec_context.flush_buffers()
    return frames


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet | str]:
    """The stream's packets, and a phrase wherever some are missing."""
    kind = format_name(container)
    period_s = 1 / frame_rate(stream)
    promised_s = claimed_duration_s(container, stream)
    reached_s = 0.0
    follows_hole = _HoleFinder(container, stream)
    try:
        for packet in container.demux():
            if packet.size == 0 or packet.stream is None:
                continue
            if follows_hole(packet):
                yield "a stretch of it is unreadable"
            is_picture = packet.stream.index == stream.index
            # Matroska states only the whole file's duration, and sound may outlast the pictures.
            if is_picture or kind == "matroska":
                start_s = seconds(packet.pts or packet.dts, packet.stream) or 0.0
                length_s = seconds(packet.duration, packet.stream) or period_s
                reached_s = max(reached_s, start_s + length_s)
            if is_picture:
                yield packet
    except av.FFmpegError:
        yield "the file cannot be read further"
        return
    # Other formats' durations are estimates.
    if kind in ("mov", "matroska", "avi") and reached_s < promised_s - _DURATION_SLACK_S:
        yield f"the file is cut off, though its header promises {promised_s:.1f} s"


class _HoleFinder:
    """Notices where FFmpeg has silently skipped ahead to the next thing that it could read."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._stream = stream
        self._is_avi = format_name(container) == "avi"
        bytes_per_s = (container.size or 0) / (claimed_duration_s(container, stream) or 1)
        self._least_bytes = bytes_per_s * _SHORTEST_HOLE_S / 2
        self._read_bytes = self._skipped_bytes = 0
        self._last_s = math.inf
        self._last_offset: int | None = None

    def __call__(self, packet: av.Packet) -> bool:
        """Takes the packets of all streams, in order."""
        if packet.pos is not None:
            self._skipped_bytes = max(self._skipped_bytes, packet.pos - self._read_bytes)
            self._read_bytes = max(self._read_bytes, packet.pos + packet.size)
        if packet.stream_index != self._stream.index or packet.dts is None:
            return False
        if self._is_avi:
            return self._left_the_index(packet.dts, packet.pos)
        last_s, self._last_s = self._last_s, seconds(packet.dts, self._stream) or 0.0
        skipped_bytes, self._skipped_bytes = self._skipped_bytes, 0
        return self._last_s - last_s > _SHORTEST_HOLE_S and skipped_bytes > self._least_bytes

    def _left_the_index(self, dts: int, position: int | None) -> bool:
        """AVI's timestamps only count packets, so they show no gap."""
        entries = self._stream.index_entries
        found = entries.search_timestamp(dts, any_frame=True)
        if position is None or found < 0 or entries[found].timestamp != dts:
            return False
        last, self._last_offset = self._last_offset, position - entries[found].pos
        return last is not None and abs(self._last_offset - last) > self._least_bytes
