"""Users' text files as lines, within the limits on their size."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import charset_normalizer

from hockeymot import limits
from hockeymot.errors import InputError

_BLOCK = 2**20
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # in order, since most UTF-8 is cp1252 too


def read_lines(path: Path, most_bytes: int = limits.LARGEST_TEXT_BYTES) -> list[str]:
    return list(chain.from_iterable(line_blocks(path, most_bytes)))


def line_blocks(path: Path, most_bytes: int) -> Iterator[list[str]]:
    """All lines, without their ends, about a megabyte at a time."""
    check_file(path, most_bytes)
    longest, count = limits.LONGEST_ROW_CHARACTERS, 0
    with path.open(encoding=_encoding(path), errors="replace") as file:
        while text := file.read(_BLOCK) + file.readline(longest + 1):
            lines = text.replace("\ufeff", "").removesuffix("\n").split("\n")
            if max(map(len, lines)) > longest:
                line = count + lines.index(max(lines, key=len)) + 1
                raise InputError(
                    f"{path}, line {line}: the row is longer than the limit of {longest} characters"
                )
            count += len(lines)
            yield lines


def check_file(path: Path, most_bytes: int) -> None:
    """A pipe or a device is refused too, since reading one may never end."""
    if not path.is_file():
        raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
    if path.stat().st_size > most_bytes:
        raise InputError(f"{path}: the file is larger than the limit of {most_bytes / 1e6:g} MB")


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(_BLOCK) + file.readline(_BLOCK)
        start += file.read(-len(start) % 4)  # so that no character is cut in two
    readable = charset_normalizer.from_bytes(start, cp_isolation=_ENCODINGS, threshold=10)
    if not readable:
        raise InputError(f"{path}: not a text file")
    return min((match.encoding for match in readable), key=_ENCODINGS.index)
