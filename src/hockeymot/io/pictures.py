"""A clip's frames as numbered picture files."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from hockeymot.errors import InputError
from hockeymot.io.files import fingerprint

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"}


class PictureFolder:
    """Files whose names end in their frame number, padded or not, counted from 0 or 1."""

    def __init__(self, folder: Path, image_size: tuple[int, int] | None = None) -> None:
        self.folder = folder
        self._image_size = image_size
        self._fingerprint: str | None = None
        numbered: dict[int, Path] = {}
        for path in sorted(folder.iterdir()) if folder.is_dir() else []:
            number = re.search(r"\d+$", path.stem)
            if number and path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith("."):
                other = numbered.setdefault(int(number[0]), path)
                if other != path:
                    raise InputError(f"{path} and {other.name} have the same frame number")
        self.files = {number + (0 in numbered): path for number, path in numbered.items()}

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
            self._fingerprint = fingerprint(np.array(list(self.files)), *self.files.values())
        return self._fingerprint

    def _picture(self, path: Path) -> np.ndarray:
        picture = read_picture(path)
        if picture.shape[1::-1] != self.image_size:
            sizes = ("x".join(map(str, size)) for size in (picture.shape[1::-1], self.image_size))
            raise InputError("{}: the picture is {}, but the clip is {}".format(path, *sizes))
        return picture


def read_picture(path: Path) -> np.ndarray:
    """(height, width, 3) BGR, upright."""
    import cv2

    data = np.fromfile(path, np.uint8)
    try:
        picture = cv2.imdecode(data, cv2.IMREAD_COLOR)
    except cv2.error:  # an empty file, or a header that claims gigapixels
        picture = None
    if picture is None:
        raise InputError(f"{path}: not a readable picture")
    return picture
