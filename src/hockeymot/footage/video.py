"""A video file as footage."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from hockeymot import limits
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.footage import decoding
from hockeymot.footage.clock import LONGEST_STEP_S, SHORTEST_STEP_S, Clock
from hockeymot.footage.decoding import decode, open_stream, seconds
from hockeymot.footage.frames import SourceFrame
from hockeymot.footage.pixels import PixelConverter
from hockeymot.io.pictures import check_size

_WIDEST_PIXEL = 4.0
_HASHED_BLOCKS, _HASHED_BLOCK_BYTES = 256, 65_536
# Codecs in which a packet is a frame, so that frames can be counted without decoding them.
_COUNTABLE_CODECS = {"h264", "hevc", "vp9", "av1", "mpeg2video", "prores", "dnxhd", "mjpeg"}
_LONGEST_REORDERING_S = 1.0
_OPENING_GLIMPSE_FRAMES = range(12, 49, 12)


class _Shortcut(NamedTuple):
    """A key frame at which decoding can start, and the timestamps of all frames before it."""

    skipped_packets: int = 0
    key_stamp_s: float = -math.inf
    earlier_stamps_s: tuple[float, ...] = ()


class Video:
    """Implements `Footage`. The file is open only while frames are being read."""

    def __init__(self, path: Path) -> None:
        self.name = path.stem
        self.damage: str | None = None
        self._path = path
        with open_stream(path) as (container, stream):
            check_size(path, (stream.codec_context.width, stream.codec_context.height))
            first = next(_sound(decode(container, stream)), None)
            if first is None:
                raise InputError(f"{path}: not a video that can be read: no frame decodes")
            self.fps = decoding.frame_rate(stream)
            self.duration_s = decoding.claimed_duration_s(container, stream)
            aspect = float(stream.sample_aspect_ratio or 1)
            self._first_stamp_s = seconds(first.pts, stream)
            codec = stream.codec_context.codec.canonical_name
            # Interlaced H.264 and HEVC may have a packet for each field, and AVI has no stamps.
            self._countable = (
                codec in _COUNTABLE_CODECS
                and not (first.interlaced_frame and codec in ("h264", "hevc"))
                and decoding.format_name(container) in ("mov", "matroska", "mpegts")
            )
        if not 1 / _WIDEST_PIXEL <= aspect <= _WIDEST_PIXEL:
            raise InputError(f"{path}: its header gives pixels an impossible shape, {aspect:g}:1")
        self._converter = PixelConverter(first)
        self.image_size = self._converter.size
        self.pixel_aspect = 1 / aspect if self._converter.transposed else aspect
        check_size(path, self.image_size)

    def frames(self, start_s: float = 0.0, end_s: float = math.inf) -> Iterator[SourceFrame]:
        """Damage before `start_s` is passed over, so that the rest of a game can be reached."""
        self.damage = None
        shortcut = self._shortcut(start_s)
        with open_stream(self._path) as (container, stream):
            clock = Clock(1 / self.fps, may_restart=decoding.is_capture(container))
            for earlier_s in shortcut.earlier_stamps_s:
                clock.tick(earlier_s)
            fault, landed = None, shortcut.skipped_packets == 0
            for frame in decode(container, stream, shortcut.skipped_packets):
                if isinstance(frame, str):
                    fault = frame
                    if clock.time_s >= start_s:
                        break
                    continue
                stamp_s = decoding.stamp_s(frame, stream)
                landed = landed or stamp_s == shortcut.key_stamp_s
                if not landed:
                    continue
                fault, time_s = None, clock.tick(stamp_s)
                if time_s >= end_s:
                    return
                if clock.count > limits.LAST_FRAME:
                    raise InputError(f"{self._path}: more than {limits.LAST_FRAME} frames")
                if time_s >= start_s:
                    picture = partial(self._converter.picture, frame)
                    yield SourceFrame(clock.count, time_s, picture, picture)
        if fault:
            self.damage = (
                f"{self._path} is damaged: reading stopped after frame {clock.count}, "
                f"at {clock.time_s:.2f} s, because {fault}"
            )

    def glimpses(self, count: int) -> Iterator[np.ndarray]:
        return map(self._converter.picture, islice(self._scattered_frames(count), count))

    def fingerprint(self) -> str:
        """All of a file up to 16 MB; of a larger one, its size and evenly spread blocks."""
        size = self._path.stat().st_size
        last = max(size - _HASHED_BLOCK_BYTES, 0)
        count = min(size // _HASHED_BLOCK_BYTES + 1, _HASHED_BLOCKS)
        hashes = []
        with self._path.open("rb") as file:
            for offset in np.linspace(0, last, count).astype(np.int64).tolist():
                file.seek(offset)
                hashes.append(fingerprint(file.read(_HASHED_BLOCK_BYTES)))
        return fingerprint(str(size), *hashes)

    def _scattered_frames(self, count: int) -> Iterator[av.VideoFrame]:
        """Key frames, which are quick to reach; where those are few, opening frames too."""
        seen = set()
        with open_stream(self._path) as (container, stream):
            tick_s = seconds(1, stream) or 1.0
            for share in (np.arange(count) + 0.5) / count:
                with suppress(av.FFmpegError):
                    ticks = (stream.start_time or 0) + round(share * self.duration_s / tick_s)
                    container.seek(ticks, stream=stream)
                    packets = (p for p in container.demux(stream) if p.is_keyframe)
                    key = next(packets, None)
                    if key is not None and key.pts not in seen:
                        frames = stream.decode(key) + stream.decode(None)
                        if frames:
                            seen.add(key.pts)
                            yield frames[0]
        if len(seen) < min(count, 3):
            with open_stream(self._path) as (container, stream):
                opening = islice(_sound(decode(container, stream)), _OPENING_GLIMPSE_FRAMES.stop)
                for index, frame in enumerate(opening):
                    if index in _OPENING_GLIMPSE_FRAMES or not (index or seen):
                        yield frame

    def _shortcut(self, start_s: float) -> _Shortcut:
        """Count packets up to the last key frame before `start_s`, if they are all in order."""
        if start_s <= 0 or not self._countable or self._first_stamp_s is None:
            return _Shortcut()
        target_s = self._first_stamp_s + start_s
        stamps_s, key, skipped, last_dts = [], None, 0, -math.inf
        with open_stream(self._path) as (container, stream), suppress(av.FFmpegError):
            for index, packet in enumerate(p for p in container.demux(stream) if p.size):
                stamp_s, dts = seconds(packet.pts, stream), packet.dts
                if stamp_s is None or packet.is_corrupt or (dts is not None and dts <= last_dts):
                    return _Shortcut()
                if stamp_s > target_s + _LONGEST_REORDERING_S:
                    break
                last_dts = last_dts if dts is None else dts
                if stamp_s >= self._first_stamp_s and not packet.is_discard:
                    stamps_s.append(stamp_s)
                    if packet.is_keyframe and stamp_s <= target_s:
                        key, skipped = packet, index
            # The key frame must decode without anything that came before it.
            if key is not None and stream.decode(key) + stream.decode(None):
                key_stamp_s = seconds(key.pts, stream) or 0.0
                earlier_s = sorted(stamp_s for stamp_s in stamps_s if stamp_s < key_stamp_s)
                steps_s = np.diff([*earlier_s, key_stamp_s])
                if ((steps_s >= SHORTEST_STEP_S) & (steps_s <= LONGEST_STEP_S)).all():
                    return _Shortcut(skipped, key_stamp_s, tuple(earlier_s))
        return _Shortcut()


def _sound(decoded: Iterator[av.VideoFrame | str]) -> Iterator[av.VideoFrame]:
    return (frame for frame in decoded if not isinstance(frame, str))
