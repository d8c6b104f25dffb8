"""An evaluation as a printed table and as `metrics.json`."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
from tabulate import tabulate

from hockeymot.clip import BoxTable, Clip
from hockeymot.errors import InputError
from hockeymot.evaluation.metrics import Evaluation
from hockeymot.files import fingerprint, write_text

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Provenance:
    """How result files came about, as far as that is known.

    Attributes:
        inputs: for each clip, what the tracker was given; `boxes` is a `boxes_fingerprint`.
        trained_on: the scored clips that its weights were trained on.
    """

    tracker: str | None = None
    inputs: dict[str, dict[str, Any]] = field(default_factory=dict)
    trained_on: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, folder: Path, clips: Iterable[Clip]) -> "Provenance":
        """From the `metrics.json` beside result files, if it is one of ours."""
        with suppress(OSError, InputError, msgspec.ValidationError):
            told = msgspec.convert(read_metrics(folder / "metrics.json")[1], cls)
            return replace(told, trained_on=[c.name for c in clips if c.name in told.trained_on])
        return cls()

    def boxes_given(self, clip: Clip) -> BoxTable | None:
        """The clip's labels or detections, if the tracker worked from those very boxes."""
        known = self.inputs.get(clip.name, {}).get("boxes")
        tables = (table for table in (clip.labels, clip.detections) if known and table is not None)
        return next((table for table in tables if boxes_fingerprint(table) == known), None)


def boxes_fingerprint(table: BoxTable) -> str:
    return fingerprint(table.frames, table.boxes.xyxy)


def format_table(evaluation: Evaluation) -> str:
    rows = [
        *evaluation.sequences.items(),
        ("overall (pooled)", evaluation.overall),
        ("mean over clips", evaluation.clip_mean),
    ]
    cells = [
        [name, *(str(v) if isinstance(v, int) else f"{v:.2f}" for v in scores.values())]
        for name, scores in rows
    ]
    align = ["left"] + ["right"] * len(evaluation.overall)
    return tabulate(cells, ["clip", *evaluation.overall], disable_numparse=True, colalign=align)


def write_metrics(path: Path, evaluation: Evaluation, conditions: Mapping[str, object]) -> None:
    """`conditions` says how the scores came about: the tracker, its input, how ids count."""
    content = {"version": FORMAT_VERSION, **conditions, **asdict(evaluation)}
    write_text(path, json.dumps(content, indent=2) + "\n")


def read_metrics(path: Path) -> tuple[Evaluation, dict[str, Any]]:
    """The scores, and the whole content for its conditions."""
    try:
        content = msgspec.json.decode(path.read_bytes(), type=dict)
        if content.get("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise InputError(f"{path} is from a later hockeymot; upgrade to read it")
        return msgspec.convert(content, Evaluation), content
    except msgspec.DecodeError as error:
        raise InputError(
            f"{path}: not the scores that `hockeymot eval` writes ({error})"
        ) from error
