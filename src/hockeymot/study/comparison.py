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
_FEWEST_CLIPS = 5  # with fewer, resampling gives intervals that are far too narrow


@dataclass(frozen=True)
class Run:
    """One `eval`.

    Attributes:
        sweep: the same for the runs of one sweep, which calls this one by its `cells`.
        settings: all that bear on the scores, but for the seed.
        data: a hash of the clips and code that it was trained and scored with.
        unfair: whether it was scored on clips that it was trained on.
        sources, cues: of the boxes that the tracker got, and what came with them, in any clip.
    """

    folder: Path
    sweep: str
    cells: dict[str, str]
    settings: dict[str, str]
    data: str
    seed: int | None
    evaluation: Evaluation
    ids: str
    simulated: bool
    unfair: bool
    sources: frozenset[str] = frozenset()
    cues: frozenset[str] = frozenset()

    @property
    def measure(self) -> object:
        """Only runs with the same one can be set against each other."""
        sizes = {clip: counts.labelled for clip, counts in self.evaluation.counts.items()}
        return self.ids, self.evaluation.scorer, sizes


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


def compare(runs: Sequence[Run], baseline: str | None = None, per_clip: bool = False) -> Comparison:
    """One row for each set of runs that differ in nothing but their seed.

    `baseline` is a row's label, or `column=cell`; by default, the first row's. Each row is set
    against a baseline that counts the same clips in the same way: the one with the same other
    cells, or else the first.
    """
    groups = _by_settings(runs)
    columns, cells = _cells([group[0] for group in groups])
    mark = _baseline_mark(baseline, cells)
    rows = []
    for group, own in zip(groups, cells, strict=True):
        rivals = [
            (other != own | mark, number)
            for number, other in enumerate(cells)
            if other | mark == other and groups[number][0].measure == group[0].measure
        ]
        base = groups[min(rivals)[1] if mark else rivals[0][1]] if rivals else None
        results = [run.evaluation for run in group]
        for clip in results[0].sequences if per_clip else ():
            rows.append(_row(own, clip, [result.sequences[clip] for result in results]))
        if per_clip:
            rows.append(_row(own, "mean over clips", [result.clip_mean for result in results]))
        pooled = _row(own, None, [result.overall for result in results])
        changes = {} if base is None or base is group else paired_changes(group, base)
        rows.append(Row(own, None, len(group), pooled.scores, changes, base is group))
    return Comparison(columns, rows, _note(runs))


def _baseline_mark(baseline: str | None, cells: Sequence[dict[str, str]]) -> dict[str, str]:
    """The cell that a baseline row must have, if any."""
    for row in cells:
        for name, cell in row.items():
            if baseline and baseline.casefold() in (cell.casefold(), f"{name}={cell}".casefold()):
                return {name: cell}
    if baseline:
        log.warning("No row has %s, so the first is the baseline.", baseline)
    return {"row": cells[0]["row"]} if "row" in cells[0] else {}


def _by_settings(runs: Sequence[Run]) -> list[list[Run]]:
    groups: dict[object, dict[int | None, Run]] = defaultdict(dict)
    for run in runs:
        key = (run.data, *sorted(run.settings.items()))
        if (first := groups[key].setdefault(run.seed, run)) is not run:
            if first.evaluation != run.evaluation:
                raise InputError(
                    f"{first.folder} and {run.folder} have the same settings and seed but other "
                    "scores, so their weights or code differed; leave one out"
                )
            log.info("%s repeats %s, and counts once.", run.folder, first.folder)
    return [list(seeds.values()) for seeds in groups.values()]


def _cells(runs: Sequence[Run]) -> tuple[list[str], list[dict[str, str]]]:
    """The sweeps' own columns, and the settings that differ in ways that those do not explain."""
    one_sweep = len({run.sweep for run in runs}) == 1
    values: dict[object, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for run in runs:
        for name, text in run.settings.items():
            # Two trackers' or datasets' settings differ as a matter of course.
            group, dot, _ = name.removeprefix("trained.").partition(".")
            kind = dot and run.settings.get("data" if group == "data" else "tracker")
            values[one_sweep and tuple(run.cells.items()), kind][name].add(text)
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
    cells = [{name: row[name] for name in columns} for row in cells]
    if len({tuple(row.values()) for row in cells}) == len(cells):
        return columns, cells
    told_apart = [
        row | {"data or code": run.data[:6]} for row, run in zip(cells, runs, strict=True)
    ]
    return [*columns, "data or code"], told_apart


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
        name: Change(
            float(changes[index, 0]),
            (low[index], high[index]) if len(clips) >= _FEWEST_CLIPS else None,
        )
        for index, name in enumerate(COMPARED)
    }


def _pooled(group: Sequence[Run], clips: Sequence[str], weights: np.ndarray) -> np.ndarray:
    """(2, samples) IDF1 and switches, where each sample takes each clip this many times."""
    counts = np.array([[run.evaluation.counts[clip] for clip in clips] for run in group])
    labelled, reported, identified, switches, *_ = np.moveaxis(weights @ counts, -1, 0)
    return np.stack([200 * identified / np.maximum(labelled + reported, 1), switches]).mean(axis=1)


def _note(runs: Sequence[Run]) -> str:
    scorers = " and ".join(sorted({run.evaluation.scorer for run in runs}))
    sizes = sorted({len(run.evaluation.sequences) for run in runs})
    simulated = sum(run.simulated for run in runs)
    kind = " simulated" if simulated == len(runs) else " partly simulated" * bool(simulated)
    splits = {run.settings.get("data.split", "null") for run in runs} - {"null"}
    clips = (
        f"{' or '.join(map(str, sizes))}{kind} {''.join(f'{split} ' for split in splits)}clip(s)"
    )
    cues = " and ".join(sorted(set().union(*(run.cues for run in runs))))
    sentences = {
        "Not a fair test: some weights were trained on these clips.": any(r.unfair for r in runs),
        "Rows differ in their clips or counting: compare only those with one baseline.": any(
            run.measure != runs[0].measure for run in runs
        ),
        "In some runs, labels stood in for missing detections.": any(
            "labels" in run.sources and len(run.sources) > 1 for run in runs
        ),
        f"Pooled over {clips}, by {scorers}.": True,
        f"Some rows use {cues}." if cues else "Boxes only.": any(run.sources for run in runs),
        "Mean ± standard deviation over seeds.": len({run.seed for run in runs} - {None}) > 1,
        "Brackets: 95% paired bootstrap interval over clips.": sizes[-1] >= _FEWEST_CLIPS,
        f"Under {_FEWEST_CLIPS} clips give no interval.": sizes[0] < _FEWEST_CLIPS,
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)
