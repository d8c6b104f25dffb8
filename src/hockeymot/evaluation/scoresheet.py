"""An evaluation as a printed table and as `metrics.json`."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
from tabulate import tabulate

from hockeymot.errors import InputError
from hockeymot.evaluation.metrics import Evaluation
from hockeymot.io.files import write_text

FORMAT_VERSION = 1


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
