"""Reading a corrections file, typed as words or saved from a spreadsheet."""

import csv
import re
from collections.abc import Iterator
from itertools import dropwhile, zip_longest
from pathlib import Path

from hockeymot.detections import ROLES
from hockeymot.errors import InputError
from hockeymot.io.text import read_lines
from hockeymot.results.corrections import Correction, Corrections
from hockeymot.settings import CLOCK, clock_seconds

_EXAMPLES = {
    "join": "'join 12 15', with different ids",
    "split": "'split 7 at frame 340', 'split 7 at 62.5 s' or 'split 7 at 1:02.5'",
    "drop": "'drop 9' or 'drop shot 4'",
    "name": "'name 12 Connor McDavid'",
    "team": "'team 12 0' or 'team 12 1'",
    "role": f"'role 12 goalie', with one of {', '.join(ROLES)}",
}
_LONGEST_NAME = 80
_CONTROLS = {code: " " for code in range(32) if chr(code) not in "\t\n"}
_LONGEST_HEADER, _MOST_HEADINGS = 1000, 30  # every row is laid out by them
_COMMENT = re.compile(r"(^|\s)#(\s.*|$)")  # but not the number in "name 12 #97 McDavid"
_ROW = re.compile(r'(?:(?<![^,;\t|\n])"(?:[^"]|"")*+"(?=[,;\t|\n])|.)*\n')  # a cell may have lines
_SEPARATOR_BEFORE_ANY_NUMBER = re.compile(r"[^\d,;\t|]*([,;\t|])")
_AN_ACTION = re.compile(rf"\W*({'|'.join(_EXAMPLES)})\W+([a-z]+\W+)?\d", re.IGNORECASE)
_NOTE_COLUMNS = {"note", "notes", "comment", "comments", "reason"}
_ID_COLUMNS = {"track", "tracks", "trackid", "id"}
_VALUE_COLUMN = re.compile(
    r"value|track|other|rival|target|arg|name|team|role|^id|id$|^(at|to|into|with|a|b)$"
)
_UNIT_COLUMNS = {"shot": "shot ", "frame": "frame ", "time": "time ", "times": "time "}
_WHOLE = r"(\d{1,15})(?:[.,]0)?"


def read_corrections(path: Path) -> Corrections:
    """Check all that can be checked without the tracks."""
    texts = dict(_numbered_rows(read_lines(path)))
    header_line = next((line for line, text in texts.items() if _is_header(text)), 0)
    header = texts.get(header_line, "")[:_LONGEST_HEADER]
    headings = _headings(header)[:_MOST_HEADINGS]
    rows: list[Correction] = []
    for line, text in texts.items():
        if _is_header(text) or (line < header_line and not _AN_ACTION.match(text)):
            continue
        try:
            headed = line > header_line > 0
            cells = _in_order(_cells(text, header), headings) if headed else _cells(text, text)
            if any(cells):
                rows.append(_correction(line, list(dropwhile(lambda cell: not cell, cells))))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}; it reads {text[:80]!r}") from None
    return Corrections(path, tuple(rows))


def _numbered_rows(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Each row that is not a comment or empty, after the number of the line on which it starts."""
    line = 1
    for row in _ROW.findall("\n".join(lines).translate(_CONTROLS) + "\n"):
        if row.strip() and not row.lstrip('" \t').startswith(("#", "```")):
            yield line, row[:-1].replace("\n", " ")
        line += row.count("\n")


def _cells(text: str, model: str) -> list[str]:
    """Split at the separator that `model` uses. A typed row is one cell."""
    found, cells = _SEPARATOR_BEFORE_ANY_NUMBER.match(model), [text.strip(",; ")]
    if found:
        readable = text[: csv.field_size_limit()]  # a quoted cell may span many lines
        cells = next(csv.reader([readable], delimiter=found[1], skipinitialspace=True))
    return [" ".join(_COMMENT.sub("", cell).split()) for cell in cells]


def _headings(text: str) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in _cells(text, text)]


def _is_header(text: str) -> bool:
    is_typed_one = text.lower().split()[:1] == ["action"]
    return not _AN_ACTION.match(text) and (is_typed_one or "action" in _headings(text))


def _in_order(cells: list[str], headings: list[str]) -> list[str]:
    """A row's action, its track and then the rest, with what their headings say of them."""
    headed = sorted(
        zip_longest(headings, cells, fillvalue=""),
        key=lambda pair: (pair[0] != "action", pair[0] not in _ID_COLUMNS),
    )
    unknown = {name for name in headings if name and not _VALUE_COLUMN.search(name)}
    unknown -= {"action", *_ID_COLUMNS, *_UNIT_COLUMNS, *_NOTE_COLUMNS}
    for heading, cell in headed:
        if heading in unknown and re.fullmatch(r"[\d ,.]+", cell):  # a period, or a third track?
            raise InputError(f"the column {heading!r} holds a number; head it 'value' or 'note'")
    notes = _NOTE_COLUMNS | unknown if "value" in headings else _NOTE_COLUMNS
    return [
        _UNIT_COLUMNS.get(heading, "") * cell[:1].isdigit() + cell
        for heading, cell in headed
        if heading not in notes
    ]


def _correction(line: int, cells: list[str]) -> Correction:
    filled = [cell for cell in cells if cell]
    verb, rest = re.split(r"[ _]", " ".join(filled) + " ", maxsplit=1)
    verb = verb.lower()
    if verb not in _EXAMPLES:
        raise InputError(f"a row starts with one of {', '.join(_EXAMPLES)}")

    def matching(pattern: str) -> re.Match[str] | None:
        return re.fullmatch(pattern, rest.strip(), re.IGNORECASE | re.ASCII)

    if verb in ("join", "drop"):
        found = matching(r"(?:tracks? |(shots? ))?((?:\d{1,15}(?:\.0)?(?:[, ]+|$))+)")
        numbers = tuple(map(int, re.findall(r"(\d+)(?:\.0)?", found[2]))) if found else ()
        if found and verb == "drop" and found[1]:
            return Correction(line, "drop shot", numbers)
        # A number beside an empty track column may be meant as a shot.
        if found and verb == "drop" and (cells[0].lower() != verb or cells[1]):
            return Correction(line, "drop", numbers)
        if found and verb == "join" and not found[1] and len(set(numbers)) == len(numbers) > 1:
            return Correction(line, "join", numbers)
    elif verb == "split":
        if found := matching(rf"{_WHOLE},? (?:at )?(?:frame )?{_WHOLE}"):
            return Correction(line, "split at frame", (int(found[1]),), int(found[2]))
        found = matching(rf"{_WHOLE},? (?:at )?(time )?({CLOCK})( ?s| sec| seconds)?")
        if found and (found[2] or found[4] or ":" in found[3]):
            return Correction(line, "split at time", (int(found[1]),), clock_seconds(found[3]))
    elif verb == "team" and (found := matching(rf"{_WHOLE},? ([01])(?:\.0)?")):
        return Correction(line, "team", (int(found[1]),), int(found[2]))
    elif verb == "role" and (found := matching(rf"{_WHOLE},? ({'|'.join(ROLES)})")):
        return Correction(line, "role", (int(found[1]),), ROLES.index(found[2].lower()))
    elif verb == "name" and (found := matching(rf"{_WHOLE},? (.+)")):
        if len(filled) > 1 and found[2] != filled[-1]:
            raise InputError("a name must be in one cell, and a note in a column headed note")
        name = re.sub(r'^"([^"]+)"$', r"\1", found[2])
        if len(name) > _LONGEST_NAME:
            raise InputError(f"a name has at most {_LONGEST_NAME} characters")
        return Correction(line, "name", (int(found[1]),), name)
    raise InputError(f"expected a row like {_EXAMPLES[verb]}")
