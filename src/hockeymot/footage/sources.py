"""Whatever the user brings, as `Footage`: a video, a still, or a sequence of pictures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from hockeymot.clip import Clip, Pictures
from hockeymot.data.sequences import ReadOptions, is_sequence, read_sequence
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.footage.frames import Footage, SourceFrame
from hockeymot.io.pictures import PICTURE_SUFFIXES, check_size, read_picture

_TEXT_SUFFIXES = {".txt", ".csv", ".tsv"}
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".flv", ".wmv", ".ogv", ".gif"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".mxf", ".dv", ".y4m"),
}
_MEDIA_SUFFIXES = VIDEO_SUFFIXES | {".m3u8", ".mp3", ".m4a", ".wav", ".aac", ".flac", ".ogg"}


def is_footage(path: Path) -> bool:
    """Whether a file is meant as a video or a still, and not as a table of detections.

    The suffix decides if it is a known one, so that `open_footage` can say what is wrong.
    """
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in _TEXT_SUFFIXES:
        return False
    if suffix in _MEDIA_SUFFIXES | PICTURE_SUFFIXES:
        return True
    try:
        open_footage(path)
    except InputError:
        return False
    return True


def open_footage(path: Path) -> Footage:
    """A video file, a still, or a MOTChallenge sequence folder."""
    if path.is_dir():
        if not is_sequence(path):
            raise InputError(f"{path}: not a sequence folder: it has no seqinfo.ini")
        return clip_footage(read_sequence(path, ReadOptions(), with_labels=False))
    if not path.is_file():
        raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
    if path.suffix.lower() in PICTURE_SUFFIXES:
        picture = read_picture(path)
        size = picture.shape[1], picture.shape[0]
        return clip_footage(Clip(path.stem, 1.0, size, 1, pictures=_Still(picture)))
    from hockeymot.footage.video import Video  # loads PyAV and OpenCV

    return Video(path)


def clip_footage(clip: Clip) -> Footage:
    if clip.pictures is None:
        raise InputError(f"{clip.name}: the sequence has no pictures")
    check_size(Path(clip.name), clip.image_size)
    return _ClipFootage(clip, clip.pictures)


@dataclass(frozen=True, eq=False)
class _Still:
    picture: np.ndarray

    def read(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        return (self.picture for _ in frames)

    def fingerprint(self) -> str:
        return fingerprint(self.picture)


class _ClipFootage:
    def __init__(self, clip: Clip, pictures: Pictures) -> None:
        self.name, self.image_size, self.fps = clip.name, clip.image_size, clip.fps
        self.pixel_aspect = 1.0
        self.duration_s = clip.length / clip.fps
        self.damage: str | None = None
        self._length, self._pictures = clip.length, pictures
        self._frames_between = clip.frames_between

    def frames(self, start_s: float = 0.0, end_s: float = math.inf) -> Iterator[SourceFrame]:
        self.damage = None
        numbers = self._frames_between(start_s, end_s)
        pictures = self._pictures.read(numbers)
        for number in numbers:
            try:
                picture = next(pictures)
            except InputError as error:
                if number == numbers.start:
                    raise
                self.damage = f"reading stopped after frame {number - 1}, because of {error}"
                return
            yield picture_frame(number, (number - 1) / self.fps, picture)

    def glimpses(self, count: int) -> Iterator[np.ndarray]:
        numbers = np.linspace(1, self._length, min(count, self._length)).round().astype(int)
        try:
            yield from self._pictures.read(numbers.tolist())
        except InputError:
            return  # `frames` reports it when it gets there

    def fingerprint(self) -> str:
        return fingerprint(self._pictures.fingerprint(), repr((self.fps, self._length)))


def picture_frame(number: int, time_s: float, picture: np.ndarray) -> SourceFrame:
    """A frame whose BGR pixels are already at hand."""
    return SourceFrame(number, time_s, picture.copy, partial(_resized, picture))


def _resized(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    from hockeymot.footage.scaling import resized  # loads OpenCV

    return resized(picture, size)
