"""Opening a video file, and decoding it for as long as it is sound."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import av
from av.container import InputContainer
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
# Broadcast captures start anywhere and lose packets, and their decoders recover.
_CAPTURE_FORMATS = {"mpegts", "mpeg", "wtv"}
_MOST_BAD_PACKETS_IN_A_ROW = 30


@contextmanager
def open_stream(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The file's largest moving picture."""
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
    try:
        container = av.open(
            f"file:{path.resolve()}", container_options=options, metadata_errors="replace"
        )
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
        yield container, max(streams, key=lambda stream: stream.width * stream.height)


def format_name(container: InputContainer) -> str:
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


def decode(
    container: InputContainer, stream: av.VideoStream, skipped_packets: int = 0
) -> Iterator[av.VideoFrame | str]:
    """Frames in the order shown and, at each place that is damaged, a phrase that says how."""
    tolerated = _MOST_BAD_PACKETS_IN_A_ROW if is_capture(container) else 0
    packets = _Packets(container, stream)
    bad_in_a_row = 0
    for packet in islice(packets, skipped_packets, None):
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
    if packets.fault:
        yield packets.fault


def _drain(stream: av.VideoStream) -> list[av.VideoFrame]:
    """The frames that the decoder holds back for reordering."""
    frames = []
    with suppress(av.FFmpegError):
        frames = stream.decode(None)
    stream.codec_context.flush_buffers()
    return frames


class _Packets:
    """A stream's packets. Afterwards, `fault` says why they ended early, if they did."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self.fault: str | None = None

    def __iter__(self) -> Iterator[av.Packet]:
        container, stream = self._container, self._stream
        kind = format_name(container)
        period_s = 1 / frame_rate(stream)
        reached_s = 0.0
        try:
            # Matroska states only the whole file's duration, and sound may outlast the pictures.
            for packet in container.demux() if kind == "matroska" else container.demux(stream):
                if packet.size == 0:
                    continue
                start_s = seconds(packet.pts or packet.dts, packet.stream) or 0.0
                length_s = seconds(packet.duration, packet.stream) or period_s
                reached_s = max(reached_s, start_s + length_s)
                if packet.stream.index == stream.index:
                    yield packet
        except av.FFmpegError:
            self.fault = "the file cannot be read further"
            return
        # Other formats' durations are estimates.
        promised_s = claimed_duration_s(container, stream)
        if kind in ("mov", "matroska", "avi") and reached_s < promised_s - _DURATION_SLACK_S:
            self.fault = f"the file is cut off, though its header promises {promised_s:.1f} s"
