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
_THOUSANDS_POINT = re.compile(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?![\deE])")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]|#+[,;\t])")  # but not a spreadsheet's failed cell
_SPACED_NUMBERS = re.compile(r"\d +(?=[-\d])")
_FEWEST_COLUMNS, _MOST_UNNAMED_COLUMNS = 5, 24


@dataclass(frozen=True)
class Table:
    """Numbers by row and column, NaN if empty and infinite if text, and each row's source."""

    path: Path
    values: np.ndarray
    header: list[str]
    lines: list[int]
    texts: list[str]

    def __len__(self) -> int:
        return len(self.values)

    def find(self, names: Iterable[str]) -> int | None:
        """The column headed by one of these lower-case, letters-and-digits names."""
        name = next((name for name in names if name in self.header), None)
        if name is None:
            return None
        if self.header.count(name) > 1:
            raise InputError(f"{self.path}: the header names two columns {name!r}; rename one")
        return self.header.index(name)

    def has(self, index: int) -> bool:
        """Whether any row has a number in this column."""
        return index < self.values.shape[1] and bool(np.isfinite(self.values[:, index]).any())

    def is_blank(self, index: int) -> bool:
        """Whether no row has anything in this column."""
        return index >= self.values.shape[1] or bool(np.isnan(self.values[:, index]).all())

    def column(self, index: int, meaning: str) -> np.ndarray:
        """A column that every row must have."""
        values = self.values[:, index] if self.has(index) else np.full(len(self), np.nan)
        self.refuse(~np.isfinite(values), f"column {index + 1} ({meaning}) must be a number")
        return values

    def words(self, index: int) -> list[str]:
        """A column as text; empty where a row stops short of it."""
        rows = (_cells(text, _separator(text)) for text in self.texts)
        return [row[index].strip() if index < len(row) else "" for row in rows]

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
    decoded = charset_normalizer.from_path(
        path, cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=10
    ).best()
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
        if content and not (_COMMENT.match(content) and texts and _is_data(texts[-1])):
            lines.append(number)
            texts.append(text.strip(" "))
    start = next((row for row, text in enumerate(texts) if _is_data(text)), len(texts))
    if start == len(texts):
        if texts and not _is_bare_header(texts[-1]):
            raise InputError(f"{path}, line {lines[0]}: expected rows of numbers, and found none")
        return Table(path, np.empty((0, 0)), [], [], [])

    separator = _separator(texts[start])
    header = _header(texts[:start], separator)
    lines, texts = lines[start:], texts[start:]
    rows = texts
    if separator != "," and "," in (body := "\n".join(texts)):
        doubt = _THOUSANDS_POINT if _NOT_A_THOUSANDS_COMMA.search(body) else re.compile(",")
        if found := doubt.search(body):
            line = lines[body.count("\n", 0, found.start())]
            raise InputError(
                f"{path}, line {line}: a comma or point may mark decimals or thousands here; "
                "save the numbers without thousands separators, and with decimal points"
            )
        rows = body.replace(",", ".").split("\n")
    values = _numbers(rows, separator, len(header) + _MOST_UNNAMED_COLUMNS)
    if header[:3] == ["", "0", "1"]:  # pandas' row numbers, before unnamed columns
        header, values = [], values[:, 1:]
    table = Table(path, values, header, lines, texts)
    counts = np.isfinite(values).sum(axis=1)
    usual = max(np.quantile(counts, 0.5, method="lower"), len(header), _FEWEST_COLUMNS + 1)
    table.refuse(
        counts >= usual + _FEWEST_COLUMNS,
        "this row is far longer than the others; is a line end missing?",
    )
    return table


def _header(texts: list[str], separator: str | None) -> list[str]:
    """The names in the fullest of the lines above the rows; the others are titles and units."""
    uncommented = (text.lstrip("# ") for text in texts)
    split = (
        _cells(text, _separator(text) or separator) for text in uncommented if not _is_data(text)
    )
    named = ([re.sub(r"[\W_]", "", cell.lower()) for cell in cells] for cells in split)
    names = max(named, key=lambda names: sum(map(bool, names)), default=[])
    if sum(map(bool, names)) < _FEWEST_COLUMNS:
        return []
    # MOTChallenge's x,y,z is a place in the world, not the box's corner.
    for index in range(len(names)):
        if names[index : index + 3] == ["x", "y", "z"]:
            names[index : index + 2] = "worldx", "worldy"
    return names


def _is_bare_header(text: str) -> bool:
    names = [name for name in _header([text], None) if name]
    has_frame = any(re.fullmatch("frame[a-z]*", name) for name in names)
    return has_frame and all(name[0].isalpha() for name in names)


def _separator(text: str) -> str | None:
    inner = text.strip(_SEPARATORS)
    if ",\t" in inner:
        return ","
    marks = _SEPARATORS[:-1] if len(_SPACED_NUMBERS.findall(inner)) > 3 else _SEPARATORS
    return next((mark for mark in marks if mark in inner), None)


def _cells(text: str, separator: str | None) -> list[str]:
    if separator is None:
        return text.split()
    return next(csv.reader([text[: csv.field_size_limit()]], delimiter=separator))


def _number(cell: str) -> float:
    try:
        return float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.inf if cell.strip() else np.nan


def _is_data(text: str) -> bool:
    cells = [cell for cell in _cells(text, _separator(text)) if cell.strip()]
    numbers = [_number(cell.replace(",", ".")) for cell in cells]
    if len(numbers) > 4 and numbers == list(range(len(numbers))):
        return False  # the header that pandas writes for unnamed columns
    is_number = np.isfinite(numbers)
    # A title may hold a number too, but does not start with one and go on for several cells.
    starts_as_a_row = len(cells) > 4 and is_number[: 1 if _separator(text) else 2].all()
    return not _COMMENT.match(text) and bool(is_number.sum() * 2 > len(cells) or starts_as_a_row)


def _numbers(rows: list[str], separator: str | None, most_columns: int) -> np.ndarray:
    try:
        values = np.loadtxt(rows, delimiter=separator, quotechar='"', comments=None, ndmin=2)
        if len(values) == len(rows):  # an unclosed quote swallows the rows after it
            return values
    except ValueError:  # ragged, or text in some cells: only the columns in use must be numbers
        pass
    values = np.full((len(rows), most_columns), np.nan)
    for target, row in zip(values, rows, strict=True):
        cells = _cells(row, separator)[:most_columns]
        target[: len(cells)] = [_number(cell) for cell in cells]
    return values
