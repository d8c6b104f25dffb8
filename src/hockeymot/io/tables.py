"""The one reader of numeric text tables, however they were saved."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, compress, islice, zip_longest
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from hockeymot.errors import InputError
from hockeymot.io.cells import (
    Layout,
    find_layout,
    holds_cells,
    is_bare_header,
    is_commented_row,
    number,
    split,
)
from hockeymot.io.text import line_blocks
from hockeymot.limits import LARGEST_TABLE_BYTES

log = logging.getLogger(__name__)

_DECIMAL_COMMA = re.compile(r"(?<![\d,])0,\d|\d{4},\d|\d,(?!\d{3}(?!\d))\d")
_THOUSANDS_COMMA = re.compile(r"\d,\d")
_THOUSANDS_POINT = re.compile(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?![\deE])")
_MOST_LINES_ABOVE_ROWS = 1000
_FEWEST_COLUMNS, _USUAL_COLUMNS, _MOST_UNNAMED_COLUMNS = 5, 10, 24


class _Block(NamedTuple):
    """Some rows: their columns, their line numbers, and how many cells and numbers each has."""

    columns: list[np.ndarray]
    lines: np.ndarray
    cells: np.ndarray
    numbers: np.ndarray


@dataclass(frozen=True)
class Table:
    """Only the numbers are kept. Text is read again from the file where it is wanted."""

    path: Path
    header: list[str]
    _separator: str | None
    _blocks: list[_Block]

    def __len__(self) -> int:
        return sum(len(block.lines) for block in self._blocks)

    def find(self, names: Iterable[str]) -> int | None:
        """The column headed by one of these lower-case, letters-and-digits names."""
        name = next((name for name in names if name in self.header), None)
        if name is None:
            return None
        if self.header.count(name) > 1:
            raise InputError(f"{self.path}: the header names two columns {name!r}; rename one")
        return self.header.index(name)

    def values(self, index: int | None) -> np.ndarray:
        """A copy of a column: NaN where a cell is empty or missing, and infinite for text."""
        parts = (
            columns[index]
            if index is not None and index < len(columns)
            else np.full(len(lines), np.nan)
            for columns, lines, *_ in self._blocks
        )
        return np.concatenate([[], *parts])

    def column(self, index: int, meaning: str) -> np.ndarray:
        """A column that every row must have."""
        values = self.values(index)
        self.refuse(~np.isfinite(values), f"column {index + 1} ({meaning}) must be a number")
        return values

    def whole_numbers(self, index: int, meaning: str) -> np.ndarray:
        values = self.column(index, meaning)
        whole = values.clip(-(2**53), 2**53).astype(np.int64)
        self.refuse(whole != values, f"column {index + 1} ({meaning}) must be a whole number")
        return whole

    def words(self, index: int) -> list[str]:
        """A column as text; empty where a row stops short of it."""
        wanted = set(self._lines().tolist())
        rows = (split(text, self._separator) for line, text in self._texts() if line in wanted)
        return [row[index].strip().strip('"') if index < len(row) else "" for row in rows]

    def refuse(self, bad_rows: np.ndarray | np.bool, cause: str) -> None:
        """Stop at the first bad row, if there is one."""
        if bad_rows.any():
            self.refuse_row(int(bad_rows.argmax()), cause)

    def refuse_row(self, row: int, cause: str) -> NoReturn:
        line = int(self._lines()[row])
        _, text = next(islice(self._texts(), line - 1, None), (line, ""))
        raise InputError(f"{self.path}, line {line}: {cause}; it reads {text.strip(' ')[:80]!r}")

    def _lines(self) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *(block.lines for block in self._blocks)])

    def _texts(self) -> Iterator[tuple[int, str]]:
        return enumerate(chain.from_iterable(line_blocks(self.path, LARGEST_TABLE_BYTES)), 1)


def read_table(path: Path) -> Table:
    """Read a table. Titles, a header, `#` comments and empty rows are told from data."""
    later = line_blocks(path, LARGEST_TABLE_BYTES)
    top = next(later, [])
    layout = find_layout(top[:_MOST_LINES_ABOVE_ROWS])
    if layout is None:
        _check_empty(path, chain(top, chain.from_iterable(later)))
        return Table(path, [], None, [])

    titles = [text * is_commented_row(text) for text in top[: layout.start]]
    rows = _rows(path, chain([titles + top[layout.start :]], later))
    if layout.separator != ",":
        rows = _with_decimal_points(path, rows)
    header, blocks = layout.header, [_parsed(*block, layout) for block in rows]
    if header[:3] == ["", "0", "1"]:  # pandas' row numbers, before unnamed columns
        header, blocks = [], [block._replace(columns=block.columns[1:]) for block in blocks]
    table = Table(path, header, layout.separator, blocks)
    _check_row_lengths(table, blocks)
    return table


def _check_empty(path: Path, lines: Iterable[str]) -> None:
    """A table without rows may have comments, or titles and then a header."""
    filled = ((n, t) for n, t in enumerate(lines, 1) if holds_cells(t) or is_commented_row(t))
    found = list(islice(filled, _MOST_LINES_ABOVE_ROWS))
    if found and not (found[-1][0] < _MOST_LINES_ABOVE_ROWS and is_bare_header(found[-1][1])):
        raise InputError(f"{path}, line {found[0][0]}: expected rows of numbers, and found none")


def _rows(path: Path, blocks: Iterable[list[str]]) -> Iterator[tuple[list[str], np.ndarray]]:
    """Each block's rows, and their line numbers."""
    count, commented = 0, None
    for texts in blocks:
        lines = np.arange(count + 1, count + len(texts) + 1, dtype=np.int32)
        count += len(texts)
        if not (min(texts)[:1].isdigit() and max(texts)[:1] <= "9"):  # else all start with digits
            commented = commented or next(compress(lines, map(is_commented_row, texts)), None)
            kept = list(map(holds_cells, texts))
            texts, lines = list(compress(texts, kept)), lines[kept]
        if texts:
            yield texts, lines
    if commented:  # it may be a row whose first cell is a jersey number
        log.warning("%s, line %d: rows that start with # are left out.", path, commented)


def _with_decimal_points(
    path: Path, blocks: Iterable[tuple[list[str], np.ndarray]]
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Where some comma is surely a decimal mark, all are; and then a point may mark thousands."""
    first_lines: dict[re.Pattern[str], int] = {}
    for rows, lines in blocks:
        body = "\n".join(rows)
        patterns = [_THOUSANDS_POINT] + [_DECIMAL_COMMA, _THOUSANDS_COMMA] * ("," in body)
        for pattern in patterns:
            if pattern not in first_lines and (found := pattern.search(body)):
                first_lines[pattern] = lines[body.count("\n", 0, found.start())]
        yield body.replace(",", ".").split("\n") if "," in body else rows, lines
    doubt = _THOUSANDS_POINT if _DECIMAL_COMMA in first_lines else _THOUSANDS_COMMA
    if doubt in first_lines:
        raise InputError(
            f"{path}, line {first_lines[doubt]}: a comma or point may mark decimals or thousands "
            "here; save the numbers without thousands separators, and with decimal points"
        )


def _parsed(rows: list[str], lines: np.ndarray, layout: Layout) -> _Block:
    values, cells = _numbers(rows, layout.separator, len(layout.header) + _MOST_UNNAMED_COLUMNS)
    numbers = np.isfinite(values).sum(axis=0, dtype=np.int32)
    return _Block(list(map(_compact, values)), lines, _compact(cells), _compact(numbers))


def _numbers(rows: list[str], separator: str | None, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `most` columns as (columns, rows), and each row's count of cells."""
    with suppress(ValueError):  # ragged, or text in some cells: only used columns must be numbers
        values = np.loadtxt(rows, delimiter=separator, quotechar='"', comments=None, ndmin=2)
        if len(values) == len(rows):  # an unclosed quote swallows the rows after it
            return values.T[:most].copy(), np.full(len(rows), values.shape[1], np.int32)
    cells = [split(row, separator) for row in rows]
    counts = np.fromiter(map(len, cells), np.int32)
    most = min(most, 2 * (int(counts.mean()) + _USUAL_COLUMNS))  # one long row must not widen all
    columns = islice(zip_longest(*cells, fillvalue=""), most)
    return np.array(list(map(_column, columns))), counts


def _column(cells: tuple[str, ...]) -> np.ndarray:
    try:
        return np.array(cells, float)
    except ValueError:
        known = {cell: number(cell) for cell in set(cells)}
        return np.array([known[cell] for cell in cells])


def _compact(values: np.ndarray) -> np.ndarray:
    """A column of one value, as MOTChallenge's -1s, takes no memory."""
    if (values == values[0]).all() or np.isnan(values).all():
        return np.broadcast_to(values[0], len(values))
    return values.copy()


def _check_row_lengths(table: Table, blocks: list[_Block]) -> None:
    """A lost line end would drop a row, and a lost or split cell would shift the next ones."""
    numbers = np.concatenate([block.numbers for block in blocks])
    usual = _most_common(numbers) if len(numbers) > 1 else _USUAL_COLUMNS + 1
    table.refuse(
        numbers >= max(usual, len(table.header), _FEWEST_COLUMNS + 1) + _FEWEST_COLUMNS,
        "this row is far longer than the others; is a line end missing?",
    )
    if (numbers != usual).any():
        cells = np.concatenate([block.cells for block in blocks])
        extra = cells - _most_common(cells)
        # Under a header, a row may stop short, or fill a last column that the others leave out.
        may_differ = cells <= len(table.header)
        table.refuse(
            (np.abs(extra) == 1) & (numbers - usual == extra) & ~may_differ,
            "this row has one number more or less than the others; is a cell lost or split?",
        )


def _most_common(counts: np.ndarray) -> int:
    return int(np.bincount(counts).argmax())
