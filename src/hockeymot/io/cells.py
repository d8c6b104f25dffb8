"""The lines of a table: which are rows, which is the header, and how they split into cells."""

import csv
import math
import re
from typing import NamedTuple

_SEPARATORS = ";\t|,"  # the comma last: beside another separator it is a decimal mark
_FAILED_CELL = r"#(?:N/?[AVD]\b|[A-Z/0]+[!?]|#+(?=[,;\t]))"  # as spreadsheets show them
_NO_ROW = re.compile(rf'[\s;|,"\x1a]*+$|[\s"]*+(?!{_FAILED_CELL})#|```')  # empty, or a comment
_MEANT_AS_NUMBER = re.compile(rf"{_FAILED_CELL}|[-+]?(?:nan|inf)$", re.IGNORECASE)
_SPACED_NUMBERS = re.compile(r"\d +(?=[-\d])")
_FEWEST_NAMES = 4


class Layout(NamedTuple):
    """`start` is the index of the first row's line. A `separator` of None is any white space."""

    start: int
    separator: str | None
    header: list[str]


def holds_cells(text: str) -> bool:
    return not _NO_ROW.match(text)


def find_layout(lines: list[str]) -> Layout | None:
    """None if no line is a row of numbers."""
    sure = next((index for index, text in enumerate(lines) if _is_numbers(text)), None)
    if sure is None:
        return None
    separator = _separator(lines[sure])
    # A row with bad cells must not pass for a title or a header just because it comes first.
    start = next((i for i in range(sure) if _starts_as_a_row(lines[i], separator)), sure)
    names = [_names(text, separator) for text in lines[:start]]
    fullest = max(range(start), key=lambda index: sum(map(bool, names[index])), default=None)
    header = max((i for i in range(start) if _names_frame(names[i])), default=fullest)
    if header is None or not names[header]:
        return Layout(start, separator, [])
    below = (i for i in range(header + 1, start) if any(_numeric_cells(lines[i], separator)))
    return Layout(next(below, start), separator, names[header])


def is_bare_header(text: str) -> bool:
    names = [name for name in _names(text, None) if name]
    return _names_frame(names) and all(name[0].isalpha() for name in names)


def is_commented_row(text: str) -> bool:
    if "#" not in text or holds_cells(text):
        return False
    text = text.replace("#", "")
    return sum(_numeric_cells(text, _separator(text))) >= _FEWEST_NAMES and _is_numbers(text)


def split(text: str, separator: str | None) -> list[str]:
    if separator is None or '"' not in text:
        return text.split(separator)
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True))


def number(cell: str) -> float:
    """NaN if the cell is empty, and infinite if it is text."""
    cell = cell.strip().strip('"').replace("\N{MINUS SIGN}", "-")
    try:
        return float(cell.removesuffix("%")) / (100 if cell.endswith("%") else 1)
    except ValueError:
        return math.inf if cell else math.nan


def _names(text: str, separator: str | None) -> list[str]:
    """A line's cells as lower-case letters and digits; none if it cannot be a header."""
    text = text.lstrip("# ")
    cells = split(text, _separator(text) or separator)
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    if sum(map(bool, names)) < _FEWEST_NAMES or _is_numbers(text):
        return []
    # MOTChallenge's x,y,z is a place in the world, not the box's corner.
    for index in range(len(names)):
        if names[index : index + 3] == ["x", "y", "z"]:
            names[index : index + 2] = "worldx", "worldy"
    return names


def _names_frame(names: list[str]) -> bool:
    return any(re.fullmatch("frame[a-z]*", name) for name in names)


def _separator(text: str) -> str | None:
    inner = text.strip(_SEPARATORS)
    if ",\t" in inner:
        return ","
    if len(_SPACED_NUMBERS.findall(inner)) > 3:
        return next((mark for mark in _SEPARATORS[:-1] if mark in inner), None)
    fewest = max(inner.count(",") / 2, 1)  # any fewer stand in some cell's text
    return next((mark for mark in _SEPARATORS if inner.count(mark) >= fewest), None)


def _numeric_cells(text: str, separator: str | None) -> list[bool]:
    """For each filled cell, whether it is meant as a number; none for pandas' 0,1,2 header."""
    cells = [cell.strip() for cell in split(text, separator) if cell.strip()]
    numbers = [number(cell.replace(",", ".")) for cell in cells]
    if not holds_cells(text) or (len(cells) > 4 and numbers == list(range(len(cells)))):
        return []
    pairs = zip(numbers, cells, strict=True)
    return [math.isfinite(value) or bool(_MEANT_AS_NUMBER.match(cell)) for value, cell in pairs]


def _is_numbers(text: str) -> bool:
    separator = _separator(text)
    numeric = _numeric_cells(text, separator)
    return 2 * sum(numeric) > len(numeric) or (
        len(numeric) > 4 and _starts_as_a_row(text, separator)
    )


def _starts_as_a_row(text: str, separator: str | None) -> bool:
    """A title may start with a number too, but then goes on with words in the same cell."""
    numeric = _numeric_cells(text, separator)
    return len(numeric) > 1 and all(numeric[: 1 if separator else 2])
