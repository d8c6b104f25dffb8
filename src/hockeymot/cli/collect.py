"""`hockeymot collect`."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hockeymot.cli.config import Call, flattened
from hockeymot.cli.outputs import NO_BEARING, claim_outputs
from hockeymot.cli.record import Record, read_record
from hockeymot.errors import InputError
from hockeymot.evaluation.scoresheet import read_metrics
from hockeymot.io.files import fingerprint, write_text
from hockeymot.settings import Count
from hockeymot.study.comparison import Run, compare
from hockeymot.study.tables import as_csv, as_latex, as_markdown, as_text

log = logging.getLogger(__name__)

_WRITERS = {"table.csv": as_csv, "table.md": as_markdown, "table.tex": as_latex}
_PLOTS = ("plot.png", "plot.pdf")
_NOT_A_DIFFERENCE = (*NO_BEARING, "compare", "seed", "train.threads")


@dataclass(frozen=True)
class _Choices:
    baseline: Count | None
    per_clip: bool
    out: Path | None
    overwrite: bool


def run(call: Call) -> None:
    if not call.inputs:
        raise InputError("give the runs' folders: hockeymot collect RUN... out=DIR")
    found = {run.resolve(): run for given in call.inputs for run in _runs_in(given)}
    write_tables(call, list(found.values()))


def write_tables(call: Call, folders: list[Path]) -> None:
    choices = call.top(_Choices)
    records = {folder / "metrics.json": read_record(folder / "eval.yaml") for folder in folders}
    ordered = sorted(records, key=lambda path: records[path].point.get("number", 0))
    runs = [_read_run(path, records[path]) for path in ordered]
    comparison = compare(runs, choices.baseline, choices.per_clip)
    print(as_text(comparison))
    data = {str(path.parent.resolve()): fingerprint(path) for path in ordered}
    earlier = choices.out and choices.out / "collect.yaml"
    if earlier and earlier.exists() and not choices.overwrite:
        for lost in sorted(read_record(earlier).data.keys() - data.keys()):
            raise InputError(
                f"the table in {choices.out} has {lost}, which this one lacks; collect the runs "
                "into another out=, or set overwrite=true"
            )
    out = claim_outputs(call, [*_WRITERS, *_PLOTS], data=data)
    for name, render in _WRITERS.items():
        write_text(out / name, render(comparison))

    from hockeymot.study.plot import write_plots

    write_plots([out / name for name in _PLOTS], comparison)
    log.info("The tables and the plot are in %s", out)


def _runs_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if not (paths := sorted(folder.rglob("metrics.json"))):
        raise InputError(f"{folder}: no metrics.json is in it; score the run with `hockeymot eval`")
    return [path.parent for path in paths]


def _read_run(path: Path, record: Record) -> Run:
    """Of a setting that both training and scoring have, training's is `trained.<name>`."""
    settings: dict[str, Any] = dict(flattened(record.settings))
    if record.training:
        settings["checkpoint"] = "trained"
        for name, value in flattened(record.training):
            if not _is_among(name, _NOT_A_DIFFERENCE):
                settings[f"trained.{name}" if name in settings else name] = value
    kept = {k: _shown(v) for k, v in settings.items() if not _is_among(k, _NOT_A_DIFFERENCE)}
    evaluation, conditions = read_metrics(path)
    if conditions.get("trained_on"):
        log.warning("Warning: %s was scored on clips that it was trained on.", path.parent)
    return Run(
        path.parent,
        {str(name): str(cell) for name, cell in record.point.get("cells", {}).items()},
        {name.removesuffix(".name"): text for name, text in kept.items()},
        record.seed,
        evaluation,
        str(conditions.get("ids")),
        bool(conditions.get("simulated")),
    )


def _is_among(name: str, groups: tuple[str, ...]) -> bool:
    return name in groups or name.partition(".")[0] in groups


def _shown(value: Any) -> str:
    """As it would be typed."""
    if isinstance(value, list):
        return f"[{','.join(map(_shown, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f"{value:g}" if isinstance(value, float) and float(f"{value:g}") == value else str(value)
