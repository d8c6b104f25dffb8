"""A comparison for the terminal, a spreadsheet, Markdown and LaTeX. Names stay text in each."""

import csv
import io
import re

from tabulate import LATEX_ESCAPE_RULES, tabulate

from hockeymot.io.spreadsheets import as_cell
from hockeymot.study.comparison import COMPARED, SHOWN, Comparison, Row

_LATEX = str.maketrans(LATEX_ESCAPE_RULES | {"±": r"$\pm$", "|": r"\textbar{}"})


def as_text(comparison: Comparison) -> str:
    return f"{_tabulate(comparison, _cells(comparison), 'simple')}\n{comparison.note}"


def _in_markdown(text: str) -> str:
    return re.sub(r"[\\`*<>|&$~]|\](?=[(\[])|\b_|_\b", r"\\\g<0>", text)


def as_markdown(comparison: Comparison) -> str:
    cells = [list(map(_in_markdown, row)) for row in _cells(comparison)]
    return f"{_tabulate(comparison, cells, 'pipe')}\n\n{_in_markdown(comparison.note)}\n"


def as_latex(comparison: Comparison) -> str:
    # After a row's end, a bare [ or * would be read as its argument.
    cells = [
        [re.sub(r"^[\[*]", r"{\g<0>}", cell.translate(_LATEX)) for cell in row]
        for row in _cells(comparison)
    ]
    return f"% {' '.join(comparison.note.split())}\n{_tabulate(comparison, cells, 'latex_raw')}\n"


def as_csv(comparison: Comparison) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    names = _names(comparison)
    writer.writerow(
        [*map(as_cell, names[0]), "seeds"]
        + [name + part for name in SHOWN for part in ("", "_sd")]
        + [f"{name}_change{part}" for name in COMPARED for part in ("", "_low", "_high")]
    )
    for row, own in zip(comparison.rows, names[1:], strict=True):
        numbers = [value for name in SHOWN for value in row.scores[name]]
        for name in COMPARED:
            value, interval = row.changes.get(name, (None, None))
            numbers += [value, *(interval or (None, None))]
        rounded = ["" if number is None else round(number, 4) for number in numbers]
        writer.writerow([*map(as_cell, own), row.seeds, *rounded])
    return text.getvalue()


def _names(comparison: Comparison) -> list[list[str]]:
    """The header and rows of the columns that say what each row is."""
    by_clip = any(row.clip for row in comparison.rows)
    rows = [[*row.cells.values(), *[row.clip or "pooled"] * by_clip] for row in comparison.rows]
    header = [
        *("variant" if name == "row" else name for name in comparison.columns),
        *["clip"] * by_clip,
    ]
    return [[" ".join(cell.split()) for cell in row] for row in [header, *rows]]


def _cells(comparison: Comparison) -> list[list[str]]:
    header, *names = _names(comparison)
    header += ["seeds", *SHOWN, *(f"{name} change" for name in COMPARED)]
    return [header, *(a + _figures(b) for a, b in zip(names, comparison.rows, strict=True))]


def _figures(row: Row) -> list[str]:
    cells = [str(row.seeds)]
    for name, (mean, deviation) in row.scores.items():
        places = int(name != "IDsw")
        cells.append(
            f"{mean:.{places}f}" + ("" if deviation is None else f" ± {deviation:.{places}f}")
        )
    for name in COMPARED:
        if name not in row.changes:
            cells.append("baseline" * row.is_baseline)
            continue
        (value, interval), form = row.changes[name], "+z.0f" if name == "IDsw" else "+z.1f"
        bounds = f" [{interval[0]:{form}}, {interval[1]:{form}}]" if interval else ""
        cells.append(f"{value:{form}}{bounds}")
    return cells


def _tabulate(comparison: Comparison, cells: list[list[str]], style: str) -> str:
    names = len(_names(comparison)[0])
    align = ["left"] * names + ["right"] * (len(cells[0]) - names)
    return tabulate(cells[1:], cells[0], style, disable_numparse=True, colalign=align)
