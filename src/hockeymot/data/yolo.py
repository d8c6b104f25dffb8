"""Labelled stills in YOLO's layout: data.yaml, and a labels/ folder beside each images/ folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import yaml

from hockeymot import limits
from hockeymot.errors import InputError
from hockeymot.io.cells import holds_cells, number
from hockeymot.io.links import inside
from hockeymot.io.pictures import is_picture, read_picture
from hockeymot.io.text import read_lines
from hockeymot.limits import MOST_BOXES_A_FRAME

_SPLITS = {"val": "val", "valid": "val", "validation": "val", "test": "test"}
_LONGEST_NAME = 100


class _Description(msgspec.Struct):
    names: list[str] | dict[int, str]


@dataclass(frozen=True, eq=False)
class Still:
    """One picture's file and labels.

    Attributes:
        split: "val" or "test" if a folder above the file is named so, and else "train".
        xyxy: (N, 4) corners as shares of the picture's width and height.
        classes: (N,) class names.
    """

    path: Path
    split: str
    xyxy: np.ndarray
    classes: np.ndarray

    def picture(self) -> np.ndarray:
        """(height, width, 3) BGR."""
        return read_picture(self.path)


def read_yolo(folder: Path) -> list[Still]:
    """Every picture under `folder`, in the order of their paths. No pixel is read yet."""
    names = _class_names(inside(folder / "data.yaml", folder))
    stills = []
    for path in _pictures(folder):
        *parents, name = path.relative_to(folder).parts
        labels = folder.joinpath(*("labels" if p == "images" else p for p in parents), name)
        labels = labels.with_suffix(".txt")
        if "images" in parents or labels.is_file():
            split = next((_SPLITS[p.lower()] for p in parents if p.lower() in _SPLITS), "train")
            boxes = _read_labels(inside(labels, folder), names)
            stills.append(Still(inside(path, folder), split, *boxes))
    if not any(len(still.xyxy) for still in stills):
        raise InputError(f"{folder}: no picture under images/ has boxes under labels/")
    return stills


def _pictures(root: Path) -> Iterator[Path]:
    """In the order of their paths. Linked folders are entered too, but none twice."""
    waiting, seen = [root], set()
    while waiting:
        path = waiting.pop()
        if not path.is_dir():
            if is_picture(path):
                yield path
        elif (real := inside(path, root).resolve()) not in seen:
            seen.add(real)
            waiting += sorted(path.iterdir(), reverse=True)


def _class_names(path: Path) -> dict[int, str]:
    """The file's paths are never used. Its tags and merge keys stay plain text."""
    if not path.exists():
        raise InputError(f"{path}: no such file; stills must be a YOLO dataset")
    try:
        described = yaml.load("\n".join(read_lines(path)), yaml.BaseLoader)
        names = msgspec.convert(described, _Description, strict=False).names
    except (
        yaml.YAMLError,
        msgspec.ValidationError,
        RecursionError,
        ValueError,
        OverflowError,
    ) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path}: stills must be a YOLO dataset ({cause})") from error
    return names if isinstance(names, dict) else dict(enumerate(names))


def _read_labels(path: Path, names: dict[int, str]) -> tuple[np.ndarray, np.ndarray]:
    """Rows of boxes or of outlines. No file is YOLO's way to say that a picture holds nothing."""
    boxes, classes = [], []
    for place, line in enumerate(read_lines(path) if path.exists() else [], 1):
        if not holds_cells(line):
            continue
        where = f"{path}, line {place}"
        try:
            kind, *values = map(number, line.split())
            points = np.asarray_chkfinite(values).reshape(-1, 2)
            if len(points) < 2 or (len(points) == 2 and points[1].min() < 0):
                raise ValueError("neither a box nor an outline")
        except ValueError as error:
            raise InputError(f"{where}: not a YOLO label: {line[:80]!r}") from error
        if not kind.is_integer() or int(kind) not in names:
            raise InputError(f"{where}: data.yaml names no class {kind:g}")
        if np.abs(points).max() > limits.LARGEST_FRACTION:
            raise InputError(f"{where}: coordinates must be shares of the picture, not pixels")
        if len(points) == 2:
            centre, size = points
            points = np.array([centre - size / 2, centre + size / 2])
        boxes.append([*points.min(axis=0), *points.max(axis=0)])
        classes.append(names[int(kind)][:_LONGEST_NAME])
    if len(boxes) > MOST_BOXES_A_FRAME:
        raise InputError(f"{path}: it has more boxes than the limit of {MOST_BOXES_A_FRAME}")
    return np.reshape(boxes, (-1, 4)), np.array(classes, str)
