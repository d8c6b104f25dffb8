"""Runs grouped into a table's rows: the spread over seeds, and a paired bootstrap over clips."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hockeymot.errors import InputError
from hockeymot.evaluation.metrics import Evaluation, Scores

log = logging.getLogger(__name__)

SHOWN = ("IDF1", "IDsw", "HOTA", "MOTA")
COMPARED = ("IDF1", "IDsw")
_RESAMPLES = 10_000


@dataclass(frozen=True)
class Run:
    """`cells` are what its sweep calls it, if it is from one; `settings` are all that count."""

    folder: Path
    cells: dict[str, str]
    settings: dict[str, str]
    seed: int | None
    evaluation: Evaluation
    ids: str
    simulated: bool

    def counts_like(self, other: "Run") -> bool:
        ours, theirs = (
            (run.ids, run.evaluation.scorer, sorted(run.evaluation.sequences))
            for run in (self, other)
        )
        return ours == theirs


class Spread(NamedTuple):
    """Over seeds. One seed has no deviation."""

    mean: float
    deviation: float | None


class Change(NamedTuple):
    """From the baseline, with a 95% interval if there are clips to resample."""

    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Row:
    """`clip` is None for the scores pooled over the clips, which alone have `changes`."""

    cells: dict[str, str]
    clip: str | None
    seeds: int
    scores: dict[str, Spread]
    changes: dict[str, Change]
    is_baseline: bool = False


@dataclass(frozen=True)
class Comparison:
    columns: list[str]
    rows: list[Row]
    note: str


def compare(runs: Sequence[Run], baseline: int | None = None, per_clip: bool = False) -> Comparison:
    """One row for each set of runs that differ in nothing but their seed.

    `baseline` counts those rows from 1. By default a row is set against the first that counts the
    same clips in the same way and, if the rows are an experiment's, has the same other cells.
    """
    groups = _by_settings(runs)
    if baseline and baseline > len(groups):
        raise InputError(f"baseline={baseline}, but the table has {len(groups)} row(s)")
    columns, cells = _cells([group[0] for group in groups])
    rows = []
    for group, own in zip(groups, cells, strict=True):
        rivals = [groups[baseline - 1]] if baseline else groups
        if "row" in own and not baseline:
            alike = (other | {"row": ""} == own | {"row": ""} for other in cells)
            rivals = [rival for rival, same in zip(groups, alike, strict=True) if same]
        base = next((rival for rival in rivals if rival[0].counts_like(group[0])), None)
        results = [run.evaluation for run in group]
        for clip in results[0].sequences if per_clip else ():
            rows.append(_row(own, clip, [result.sequences[clip] for result in results]))
        if per_clip:
            rows.append(_row(own, "mean over clips", [result.clip_mean for result in results]))
        pooled = _row(own, None, [result.overall for result in results])
        changes = {} if base is None or base is group else paired_changes(group, base)
        rows.append(Row(own, None, len(group), pooled.scores, changes, base is group))
    return Comparison(columns, rows, _note(runs))


def _by_settings(runs: Sequence[Run]) -> list[list[Run]]:
    groups: dict[object, dict[int | None, Run]] = defaultdict(dict)
    for run in runs:
        key = (*sorted(run.settings.items()), *run.evaluation.sequences)
        if (first := groups[key].setdefault(run.seed, run)) is not run:
            if first.evaluation != run.evaluation:
                raise InputError(
                    f"{first.folder} and {run.folder} have the same settings and seed but other "
                    "scores, so their data or code differed; leave one out"
                )
            log.info("%s repeats %s, and counts once.", run.folder, first.folder)
    return [list(seeds.values()) for seeds in groups.values()]


def _cells(runs: Sequence[Run]) -> tuple[list[str], list[dict[str, str]]]:
    """The sweeps' own columns, and the settings that differ where those tell no rows apart."""
    values: dict[object, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for run in runs:
        for name, text in run.settings.items():
            values[tuple(run.cells.items())][name].add(text)
    differing = [name for alike in values.values() for name in alike if len(alike[name]) > 1]
    columns = list(dict.fromkeys([*(name for run in runs for name in run.cells), *differing]))
    cells = [{name: (run.settings | run.cells).get(name, "") for name in columns} for run in runs]
    echoes = {
        name
        for name in columns
        if name.startswith("trained.")
        and all(row[name] in ("", row.get(name.removeprefix("trained."))) for row in cells)
    }
    columns = [name for name in columns if name not in echoes]
    return columns, [{name: row[name] for name in columns} for row in cells]


def _row(cells: dict[str, str], clip: str | None, seeds: Sequence[Scores]) -> Row:
    values = {name: [scores[name] for scores in seeds] for name in SHOWN}
    spreads = {
        name: Spread(float(np.mean(found)), float(np.std(found, ddof=1)) if found[1:] else None)
        for name, found in values.items()
    }
    return Row(cells, clip, len(seeds), spreads, {})


def paired_changes(group: Sequence[Run], base: Sequence[Run]) -> dict[str, Change]:
    """Both sides are scored on the same resampled clips, each as the mean over its seeds."""
    clips = sorted(group[0].evaluation.counts)
    chances = np.full(len(clips), 1 / len(clips))
    draws = np.random.default_rng(0).multinomial(len(clips), chances, _RESAMPLES)
    weights = np.vstack([np.ones(len(clips)), draws])
    changes = _pooled(group, clips, weights) - _pooled(base, clips, weights)
    low, high = np.percentile(changes[:, 1:], [2.5, 97.5], axis=1).tolist()
    return {
        name: Change(float(changes[index, 0]), (low[index], high[index]) if clips[1:] else None)
        for index, name in enumerate(COMPARED)
    }


def _pooled(group: Sequence[Run], clips: Sequence[str], weights: np.ndarray) -> np.ndarray:
    """(2, samples) IDF1 and switches, where each sample takes each clip this many times."""
    counts = np.array([[run.evaluation.counts[clip] for clip in clips] for run in group])
    labelled, reported, identified, switches, *_ = np.moveaxis(weights @ counts, -1, 0)
    return np.stack([200 * identified / np.maximum(labelled + reported, 1), switches]).mean(axis=1)


def _note(runs: Sequence[Run]) -> str:
    scorers = " and ".join(sorted({run.evaluation.scorer for run in runs}))
    sizes = " or ".join(map(str, sorted({len(run.evaluation.sequences) for run in runs})))
    simulated = sum(run.simulated for run in runs)
    kind = " simulated" if simulated == len(runs) else " partly simulated" * bool(simulated)
    return (
        f"Pooled over {sizes}{kind} clip(s), by {scorers}. Mean ± standard deviation over seeds. "
        "Changes are from the baseline, with a 95% paired bootstrap interval over clips."
    )
