"""An evaluation as a printed table and as `metrics.json`."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from tabulate import tabulate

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
