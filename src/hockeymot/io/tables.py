"""The one reader of numeric text tables, however they were saved."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np

from hockeymot.errors import InputError

_SEPARATORS = ";\t|,"  # the comma last: beside another separator it is a decimal mark
_NOT_A_THOUSANDS_COMMA = re.compile(r"(?<![\d,])0,|\d{4},|,(?!\d{3}(?!\d))")
_MOST_COLUMNS = 4096


@dataclass(frozen=True)
class Table:
    """Numbers by row and column, NaN where a cell holds none, and where each row came from."""

    path: Path
    values: np.ndarray
    header: list[str]
    lines: list[int]
    texts: list[str]

    def __len__(self) -> int:
        return len(self.values)

    def find(self, names: Iterable[str]) -> int | None:
        """The column headed by one of these lower-case, letters-and-digits names."""
        return next((self.header.index(name) for name in names if name in self.header), None)

    def has(self, index: int) -> bool:
        """Whether any row has a number in this column."""
        return index < self.values.shape[1] and not np.isnan(self.values[:, index]).all()

    def column(self, index: int, meaning: str) -> np.ndarray:
        """A column that every row must have."""
        values = self.values[:, index] if self.has(index) else np.full(len(self), np.nan)
        self.refuse(~np.isfinite(values), f"column {index + 1} ({meaning}) must be a number")
        return values

    def whole_numbers(self, index: int, meaning: str) -> np.ndarray:
        values = self.column(index, meaning)
        odd = (values % 1 != 0) | (np.abs(values) > 2**53)
        self.refuse(odd, f"column {index + 1} ({meaning}) must be a whole number")
        return values.astype(np.int64)

    def refuse(self, bad_rows: np.ndarray | np.bool, cause: str) -> None:
        """Stop at the first bad row, if there is one."""
        if bad_rows.any():
            row = int(bad_rows.argmax())
            raise InputError(
                f"{self.path}, line {self.lines[row]}: {cause}; it reads {self.texts[row][:80]!r}"
            )


def read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    decoded = charset_normalizer.from_path(path).best()
    if decoded is None:
        raise InputError(f"{path}: not a text file")
    return str(decoded)


def read_table(path: Path) -> Table:
    """Read a table. Titles, a header, `#` comments and empty rows are told from data."""
    lines: list[int] = []
    texts: list[str] = []
    for number, text in enumerate(read_text(path).splitlines(), 1):
        content = text.strip(_SEPARATORS + ' "\xa0\x1a')
        # A comment may be the header, so those before the first row are kept for now.
        if content and (content[0] != "#" or not texts or not _is_data(texts[-1])):
            lines.append(number)
            texts.append(text.strip(" "))
    start = next((row for row, text in enumerate(texts) if _is_data(text)), len(texts))
    if texts and start == len(texts) and "frame" not in texts[-1].lower():  # not a bare header
        raise InputError(f"{path}, line {lines[0]}: expected rows of numbers, and found none")
    if start == len(texts):
        return Table(path, np.empty((0, 0)), [], [], [])

    separator = _separator(texts[start])
    names = _cells(texts[start - 1].lstrip("# "), separator) if start else []
    header = [re.sub(r"[^a-z0-9]", "", name.lower()) for name in names]
    lines, texts = lines[start:], texts[start:]
    rows = texts
    if separator != "," and "," in (body := "\n".join(texts)):
        if not _NOT_A_THOUSANDS_COMMA.search(body):
            line = next(line for line, text in zip(lines, texts, strict=True) if "," in text)
            raise InputError(
                f"{path}, line {line}: a comma may mark decimals or thousands here; "
                "save the numbers without thousands separators, or with decimal points"
            )
        rows = body.replace(",", ".").split("\n")
    return Table(path, _numbers(rows, separator), header, lines, texts)


def _separator(text: str) -> str | None:
    inner = text.strip(_SEPARATORS)
    if ",\t" in inner:
        return ","
    return next((mark for mark in _SEPARATORS if mark in inner), None)


def _cells(text: str, separator: str | None) -> list[str]:
    if separator is None:
        return text.split()
    return next(csv.reader([text[: csv.field_size_limit()]], delimiter=separator))


def _number(cell: str) -> float:
    try:
        return float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.nan


def _is_data(text: str) -> bool:
    cells = [cell for cell in _cells(text, _separator(text)) if cell.strip()]
    numbers = [_number(cell.replace(",", ".")) for cell in cells]
    if len(numbers) > 4 and numbers == list(range(len(numbers))):
        return False  # the header that pandas writes for unnamed columns
    is_number = np.isfinite(numbers)
    # A title may hold a number too, but does not start with one and go on for several cells.
    starts_as_a_row = len(cells) > 4 and _separator(text) is not None and is_number[0]
    return not text.startswith("#") and bool(is_number.sum() * 2 > len(cells) or starts_as_a_row)


def _numbers(rows: list[str], separator: str | None) -> np.ndarray:
    try:
        return np.loadtxt(rows, delimiter=separator, quotechar='"', comments=None, ndmin=2)
    except ValueError:  # ragged, or text in some cells: only the columns in use must be numbers
        cells = [_cells(row, separator)[:_MOST_COLUMNS] for row in rows]
        values = np.full((len(rows), max(map(len, cells))), np.nan)
        for target, row in zip(values, cells, strict=True):
            target[: len(row)] = [_number(cell) for cell in row]
        return values
