"""A clip's frames as numbered picture files."""

import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from hockeymot import limits
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.io.frame_numbers import find_stray
from hockeymot.io.links import inside
from hockeymot.io.text import check_file

log = logging.getLogger(__name__)

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"}
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")


class PictureFolder:
    """Files whose names end in their frame number, padded or not, counted from 0 or 1."""

    def __init__(
        self,
        folder: Path,
        image_size: tuple[int, int] | None = None,
        length: int | None = None,
        *,
        from_cvat: bool = False,
    ) -> None:
        self.folder = folder
        self._image_size = image_size
        self._fingerprint: str | None = None
        numbered = _numbered_files(folder)
        numbers = sorted(numbered)
        # An excerpt, or every k-th frame, may keep the names that it had in the whole video.
        steps = {later - number for number, later in pairwise(numbers)}
        named = from_cvat and not any(path.stem.isdigit() for path in numbered.values())
        if len(steps) <= 1 and (named or len(numbers) == length):
            self.files = {frame: numbered[number] for frame, number in enumerate(numbers, 1)}
        else:
            self.files = {number + (0 in numbered): numbered[number] for number in numbers}
        self._check_frames(length)

    def _check_frames(self, length: int | None) -> None:
        last = length or limits.LAST_FRAME
        if later := [frame for frame in self.files if frame > last]:
            first = self.files[later[0]]
            if not length or len(later) == len(self.files):
                bound = f"seqLength={last}" if length else f"the limit of {last}"
                raise InputError(f"{first}: its frame number is past {bound}")
            log.warning("%d pictures, from %s on, are past seqLength=%d.", len(later), first, last)
            self.files = {frame: path for frame, path in self.files.items() if frame <= last}
        if stray := find_stray(np.array(list(self.files), np.int64)):
            raise InputError(f"{self.files[stray[0]]}: {stray[1]}")

    @property
    def image_size(self) -> tuple[int, int]:
        if self._image_size is None:
            height, width = read_picture(self.files[min(self.files)]).shape[:2]
            self._image_size = width, height
        return self._image_size

    def read(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        """A missing file is refused at this call, before any picture is decoded."""
        missing = next((frame for frame in frames if frame not in self.files), None)
        if missing is not None:
            raise InputError(
                f"{self.folder}: no picture for frame {missing}; "
                "add it or, if the clip has boxes, work from them alone with cues=[] render=false"
            )
        return (self._picture(self.files[frame]) for frame in frames)

    def fingerprint(self) -> str:
        if self._fingerprint is None:
            for path in self.files.values():
                check_file(path, limits.LARGEST_PICTURE_BYTES)
            self._fingerprint = fingerprint(np.array(list(self.files)), *self.files.values())
        return self._fingerprint

    def _picture(self, path: Path) -> np.ndarray:
        picture = read_picture(path)
        if picture.shape[1::-1] != self.image_size:
            sizes = ("x".join(map(str, size)) for size in (picture.shape[1::-1], self.image_size))
            raise InputError("{}: the picture is {}, but the clip is {}".format(path, *sizes))
        return picture


def is_picture(path: Path) -> bool:
    """Not the hidden companions that macOS leaves in archives."""
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def _numbered_files(folder: Path) -> dict[int, Path]:
    numbered: dict[int, Path] = {}
    for path in filter(is_picture, folder.iterdir() if folder.is_dir() else []):
        if number := re.search(r"\d+$", path.stem):
            other = numbered.setdefault(int(number[0]), path)
            if other is not path:
                first, second = sorted([path, other])
                raise InputError(f"{first} and {second.name} have the same frame number")
            if path.is_symlink():
                inside(path, folder.parent)
    return numbered


def check_size(path: Path, size: tuple[int, int]) -> None:
    if max(size) > limits.LARGEST_SIDE_PX or size[0] * size[1] > limits.LARGEST_PICTURE_PX:
        raise _too_large(path, f"{size[0]}x{size[1]}")


def _too_large(path: Path, size: str) -> InputError:
    return InputError(
        f"{path}: the picture is {size}; at most {limits.LARGEST_SIDE_PX} pixels a side, "
        f"and {limits.LARGEST_PICTURE_PX / 1e6:g} million in all, are supported"
    )


def read_picture(path: Path) -> np.ndarray:
    """(height, width, 3) BGR, upright."""
    import cv2
    from PIL import Image

    check_file(path, limits.LARGEST_PICTURE_BYTES)
    unreadable = InputError(f"{path}: not a readable picture")
    try:
        # A small file may hold gigapixels, and OpenCV cannot give the size without decoding them.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as header:
            size = header.size
    except Image.DecompressionBombError as error:
        raise _too_large(path, "too large") from error
    except (OSError, ValueError) as error:
        raise unreadable from error
    check_size(path, size)
    try:
        picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error as error:
        raise unreadable from error
    if picture is None:
        raise unreadable
    return picture
