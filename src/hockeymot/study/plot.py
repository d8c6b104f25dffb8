"""A comparison's IDF1 and switches as a picture, with the spread over seeds."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hockeymot.files import whole_file
from hockeymot.study.comparison import Comparison, Row

_TITLES = {"IDF1": "IDF1 (%)", "IDsw": "ID switches"}
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")
_UNDATED = {"CreationDate": None}  # so that equal tables give equal files
_STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


def write_plots(paths: Sequence[Path], comparison: Comparison) -> None:
    """Curves along the numeric setting that takes most values; with none, a dot for each row."""
    rows = [row for row in comparison.rows if row.clip is None]
    numeric = {
        name: len({row.cells[name] for row in rows})
        for name in comparison.columns
        if all(_NUMBER.fullmatch(row.cells[name]) for row in rows)
    }
    along = max(numeric, key=numeric.__getitem__, default=None)
    lines = max((row.cells.get("row") or _label(row)).count("\n") + 1 for row in rows)
    with rc_context(_STYLE):  # type: ignore[arg-type]
        height = 3.8 if along else min(1.6 + len(rows) * (0.1 + 0.17 * lines), 100)
        figure = Figure((10, height), layout="constrained")
        for axes, score in zip(figure.subplots(1, 2, sharey=not along), _TITLES, strict=True):
            axes.set_title(_TITLES[score], loc="left")
            axes.grid(alpha=0.25)
            if along:
                _curves(axes, rows, score, along)
            else:
                _dots(axes, rows, score)
        handles, labels = figure.axes[0].get_legend_handles_labels()
        if len(handles) > 1:
            figure.legend(handles, labels, loc="outside upper left", ncols=2, frameon=False)
        figure.supxlabel(
            fill(comparison.note.partition(" Brackets")[0], 140), fontsize="small", color="0.4"
        )
        for path in paths:
            with whole_file(path) as scratch:
                figure.savefig(scratch, format=path.suffix[1:], dpi=130, metadata=_UNDATED)


def _label(row: Row, but: str = "") -> str:
    cells = row.cells.items()
    named = (
        v if k == "row" else f"{k}={v}" for k, v in cells if k != but and v not in ("", "null")
    )
    return fill(", ".join(named), 40)


def _spreads(rows: Sequence[Row], score: str) -> tuple[list[float], list[float]]:
    spreads = [row.scores[score] for row in rows]
    return [one.mean for one in spreads], [one.deviation or 0 for one in spreads]


def _curves(axes: Axes, rows: Sequence[Row], score: str, along: str) -> None:
    series = defaultdict(list)
    for row in sorted(rows, key=lambda row: float(row.cells[along])):
        series[_label(row, but=along)].append(row)
    for label, points in series.items():
        places = [float(row.cells[along]) for row in points]
        axes.errorbar(places, *_spreads(points, score), marker="o", capsize=3, label=label)
    axes.set_xlabel(along)
    values = sorted({float(row.cells[along]) for row in rows})
    if values[0] > 0 and values[-1] >= 100 * values[0]:
        axes.set_xscale("log")
    if axes.get_xscale() == "log" or len(values) <= 8:
        axes.set_xticks(values, [f"{value:g}" for value in values])


def _dots(axes: Axes, rows: Sequence[Row], score: str) -> None:
    """An experiment's rows share a line, with a colour for each of its other settings."""
    names = [row.cells.get("row") or _label(row) for row in rows]
    lines, series = list(dict.fromkeys(names)), defaultdict(list)
    for name, row in zip(names, rows, strict=True):
        series[_label(row, but="row") if row.cells.get("row") else ""].append((name, row))
    for number, (label, dots) in enumerate(series.items()):
        means, deviations = _spreads([row for _, row in dots], score)
        shift = 0.5 * (number + 0.5) / len(series) - 0.25
        places = [lines.index(name) + shift for name, _ in dots]
        axes.errorbar(means, places, xerr=deviations, fmt="o", capsize=3, label=label)
    axes.set_yticks(range(len(lines)), lines)
    axes.set_ylim(len(lines) - 0.5, -0.5)
