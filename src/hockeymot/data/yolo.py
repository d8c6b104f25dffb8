"""Labelled stills in YOLO's layout: data.yaml, and a labels/ folder beside each images/ folder."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from hockeymot.errors import InputError
from hockeymot.io.pictures import PICTURE_SUFFIXES, read_picture

_SPLITS = {"val": "val", "valid": "val", "validation": "val", "test": "test"}
_FARTHEST_SHARE = 2  # boxes may stick out of the picture, but pixel counts are far beyond this


class _Description(msgspec.Struct):
    names: list[str | int] | dict[int, str | int]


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
    names = _class_names(folder / "data.yaml")
    stills = []
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() not in PICTURE_SUFFIXES or path.name.startswith("."):
            continue
        *parents, name = path.relative_to(folder).parts
        labels = folder.joinpath(*("labels" if p == "images" else p for p in parents), name)
        labels = labels.with_suffix(".txt")
        if "images" in parents or labels.is_file():
            split = next((_SPLITS[p.lower()] for p in parents if p.lower() in _SPLITS), "train")
            stills.append(Still(path, split, *_read_labels(labels, names)))
    if not any(len(still.xyxy) for still in stills):
        raise InputError(f"{folder}: no picture under images/ has boxes under labels/")
    return stills


def _class_names(path: Path) -> dict[int, str]:
    try:
        names = msgspec.yaml.decode(path.read_bytes(), type=_Description).names
    except (OSError, msgspec.MsgspecError) as error:
        raise InputError(f"{path}: stills must be a YOLO dataset ({error})") from error
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    return {number: str(name) for number, name in numbered}


def _read_labels(path: Path, names: dict[int, str]) -> tuple[np.ndarray, np.ndarray]:
    """Rows of boxes or of outlines. No file is YOLO's way to say that a picture holds nothing."""
    text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    boxes, classes = [], []
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            kind, *values = map(float, line.split())
            points = np.asarray_chkfinite(values).reshape(-1, 2)
            if len(points) < 2 or (len(points) == 2 and points[1].min() < 0):
                raise ValueError("neither a box nor an outline")
        except ValueError as error:
            raise InputError(f"{where}: not a YOLO label: {line[:80]!r}") from error
        if not kind.is_integer() or int(kind) not in names:
            raise InputError(f"{where}: data.yaml names no class {kind:g}")
        if np.abs(points).max() > _FARTHEST_SHARE:
            raise InputError(f"{where}: coordinates must be shares of the picture, not pixels")
        if len(points) == 2:
            centre, size = points
            points = np.array([centre - size / 2, centre + size / 2])
        boxes.append([*points.min(axis=0), *points.max(axis=0)])
        classes.append(names[int(kind)])
    return np.reshape(boxes, (-1, 4)), np.array(classes, str)
