"""Put pictures to our labels: the YOLO dataset that the shipped detector is trained on.

    python -m benchmarks.detector_data DATA OUT

DATA holds player-boxes/ and footage/. `labels/training/README.md` describes the labels.
"""

import argparse
import csv
import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.real_labels import VALIDATION, read_validation
from hockeymot.boxes import from_xywh
from hockeymot.detections import ROLES
from hockeymot.footage.framing import find_framing
from hockeymot.footage.sources import open_footage

LABELS = Path(__file__).with_name("labels") / "training"
HELD_OUT_VIDEOS = ("IMG_1862", "19-03-2023")
_PEOPLE = [*ROLES, "person"]
CLASSES = [*_PEOPLE, *(f"rough_{name}" for name in _PEOPLE), "ignored"]
_STILL_SIDE_PX = 640

Boxes = list[tuple[str, np.ndarray]]
"""Class names and corners in source pixels."""
Example = tuple[str, np.ndarray, Boxes]
"""A name, a BGR picture, and boxes as shares of it."""


def stills(data: Path, held_out: bool) -> Iterator[Example]:
    """The stills of player-boxes, back in their own shape."""
    for (name,), boxes in _read(LABELS / "stills.csv", "still").items():
        if name.startswith(HELD_OUT_VIDEOS) == held_out:
            path = min(data.glob(f"player-boxes/*/images/{name}*"))
            size = (768, 576) if name.startswith("VAN_NJD") else (992, 558)
            picture = cv2.resize(cv2.imread(str(path)), size, interpolation=cv2.INTER_CUBIC)
            yield name, picture, [(k, box / _STILL_SIDE_PX) for k, box in boxes if k != "nobody"]


def training_frames(data: Path) -> Iterator[Example]:
    clips: dict[str, dict[int, Boxes]] = defaultdict(dict)
    for (clip, frame), boxes in _read(LABELS / "footage.csv", "clip", "frame").items():
        clips[clip][int(frame)] = boxes
    for clip, frames in clips.items():
        yield from _frames(min(data.glob(f"footage/**/{clip}.*")), frames)


def validation_frames(data: Path, clips: Collection[str] = VALIDATION) -> Iterator[Example]:
    for clip in clips:
        frames: dict[int, Boxes] = defaultdict(list)
        labels, ignored = read_validation(clip)
        for frame, role, box in zip(
            labels.frames, labels.boxes.roles, labels.boxes.xyxy, strict=True
        ):
            frames[frame].append((ROLES[role], box))
        for frame, box in zip(ignored.frames, ignored.boxes.xyxy, strict=True):
            frames[frame].append(("ignored", box))
        yield from _frames(data / VALIDATION[clip], frames)


def _frames(video: Path, labels: dict[int, Boxes]) -> Iterator[Example]:
    """The labelled frames as the tracker sees them, without their letterbox."""
    footage = open_footage(video)
    framing = find_framing(footage)
    origin = np.tile(framing.to_source[:2, 2], 2)
    size = np.tile(framing.to_source.diagonal()[:2] * framing.size, 2)
    for frame in footage.frames():
        if frame.number in labels:
            boxes = [(kind, (box - origin) / size) for kind, box in labels[frame.number]]
            yield f"{video.stem}_{frame.number}", framing.picture(frame), boxes


def _read(path: Path, *keys: str) -> dict[tuple[str, ...], Boxes]:
    groups = defaultdict(list)
    for row in csv.DictReader(path.read_text().splitlines()):
        box = from_xywh(np.array([[row[column] for column in "xywh"]], float))[0]
        groups[tuple(row[key] for key in keys)].append((row["kind"], box))
    return groups


def _write(examples: Iterator[Example], folder: Path) -> None:
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for name, picture, boxes in examples:
        cv2.imwrite(str(folder / "images" / f"{name}.jpg"), picture)
        rows = [(CLASSES.index(k), *(b[:2] + b[2:]) / 2, *(b[2:] - b[:2])) for k, b in boxes]
        np.savetxt(folder / "labels" / f"{name}.txt", rows, "%.5g")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    _write(stills(arguments.data, held_out=False), arguments.out / "train")
    _write(training_frames(arguments.data), arguments.out / "train")
    _write(validation_frames(arguments.data), arguments.out / "val")
    (arguments.out / "data.yaml").write_text(f"names: {json.dumps(CLASSES)}\n")


if __name__ == "__main__":
    main()
