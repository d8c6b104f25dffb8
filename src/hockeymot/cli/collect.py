"""`hockeymot collect`."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hockeymot.cli.config import Call, flattened
from hockeymot.cli.outputs import NO_BEARING, claim_outputs
from hockeymot.cli.record import Record, read_record
from hockeymot.errors import InputError
from hockeymot.evaluation.scoresheet import read_metrics
from hockeymot.files import fingerprint, write_text
from hockeymot.study.comparison import Run, compare
from hockeymot.study.tables import as_csv, as_latex, as_markdown, as_text

log = logging.getLogger(__name__)

_WRITERS = {"table.csv": as_csv, "table.md": as_markdown, "table.tex": as_latex}
_PLOTS = ("plot.png", "plot.pdf")
_NOT_A_DIFFERENCE = (*NO_BEARING, "compare", "crops", "seed", "train.threads")


@dataclass(frozen=True)
class _Choices:
    baseline: str | None
    per_clip: bool
    out: Path | None
    overwrite: bool


def run(call: Call) -> None:
    if not call.inputs:
        raise InputError("give the runs' folders: hockeymot collect RUN... out=DIR")
    found = {run.resolve(): run for given in call.inputs for run in _runs_in(given)}
    refuse_to_lose_rows(call, list(found))
    write_tables(call, list(found.values()))


def refuse_to_lose_rows(call: Call, folders: list[Path]) -> None:
    """A table may be made again, and with more runs, but another table may not replace it."""
    choices = call.top(_Choices)
    if choices.out and (choices.out / "collect.yaml").exists() and not choices.overwrite:
        earlier = read_record(choices.out / "collect.yaml").data
        for lost in sorted(earlier.keys() - {str(folder.resolve()) for folder in folders}):
            raise InputError(
                f"the table in {choices.out} has {lost}, which this one lacks; "
                "list the earlier values too, choose another out=, or set overwrite=true"
            )


def write_tables(call: Call, folders: list[Path], failed: int = 0) -> None:
    choices = call.top(_Choices)
    records = {folder: read_record(folder / "eval.yaml") for folder in folders}
    sweeps = {folder: str(records[folder].point.get("sweep", folder)) for folder in folders}
    order = list(dict.fromkeys(sweeps.values()))
    folders = sorted(
        folders, key=lambda run: (order.index(sweeps[run]), records[run].point.get("number", 0))
    )
    runs = [_read_run(folder, records[folder], sweeps[folder]) for folder in folders]
    comparison = compare(runs, choices.baseline, choices.per_clip)
    if failed:
        comparison = replace(
            comparison, note=f"{failed} failed run(s) are missing. {comparison.note}"
        )
    print(as_text(comparison))
    data = {str(folder.resolve()): fingerprint(folder / "metrics.json") for folder in folders}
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


def _read_run(folder: Path, record: Record, sweep: str) -> Run:
    """Of a setting that both training and scoring have, training's is `trained.<name>`."""
    settings: dict[str, Any] = dict(flattened(record.settings))
    if root := settings.get("data.root"):
        settings["data.root"] = str(Path(root))  # without a trailing slash
    data = [record.data.get("test", "")]
    if training := record.training:
        settings["checkpoint"] = Path(settings["checkpoint"]).name
        settings["earlier_epochs"] = training.earlier_epochs
        data += training.data.values()
        for name, value in flattened(training.settings):
            if not _is_among(name, _NOT_A_DIFFERENCE):
                settings[f"trained.{name}" if name in settings else name] = value
    kept = {k: _shown(v) for k, v in settings.items() if not _is_among(k, _NOT_A_DIFFERENCE)}
    evaluation, conditions = read_metrics(folder / "metrics.json")
    inputs = list((conditions.get("inputs") or {}).values())
    return Run(
        folder,
        sweep,
        {str(name): str(cell) for name, cell in record.point.get("cells", {}).items()},
        {name.removesuffix(".name"): text for name, text in kept.items()},
        fingerprint(*data),
        record.seed,
        evaluation,
        str(conditions.get("ids")),
        bool(conditions.get("simulated")),
        bool(conditions.get("trained_on")),
        frozenset(str(one.get("detections")) for one in inputs),
        frozenset(str(cue) for one in inputs for cue in one.get("cues", ())),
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
