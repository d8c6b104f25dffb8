"""The inputs on a command line, and the part of each that is wanted."""

import math
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Protocol, TypeVar

from hockeymot.cli.config import Call
from hockeymot.data.sequences import is_sequence, sequences_in
from hockeymot.errors import InputError
from hockeymot.settings import CLOCK, clock_seconds


class _Named(Protocol):
    @property
    def name(self) -> str: ...


Input = TypeVar("Input", bound=_Named)


def open_inputs(
    call: Call, open_one: Callable[[Path], Input], suffixes: Collection[str]
) -> dict[Path, Input]:
    """A folder stands for its sequences, and its files of other names with these suffixes."""
    if not call.inputs:
        raise InputError(f"give an input: hockeymot {call.command} INPUT... out=DIR")
    opened: dict[Path, Input] = {}
    taken: dict[str, Path] = {}
    for path in (path for given in call.inputs for path in _paths(given, suffixes)):
        one = opened[path] = open_one(path)
        if other := taken.get(one.name.casefold()):
            raise InputError(f"{other} and {path} would both be written as {one.name}")
        taken[one.name.casefold()] = path
    return opened


def _paths(given: Path, suffixes: Collection[str]) -> list[Path]:
    if not given.exists():
        raise InputError(f"{given}: no such file or folder")
    if not given.is_dir() or is_sequence(given):
        return [given]
    files = (path for path in given.iterdir() if path.suffix.lower() in suffixes)
    paths = sequences_in(given)
    paths += sorted(f for f in files if f.name[0] != "." and f.with_suffix("") not in paths)
    if not paths:
        raise InputError(
            f"{given}: no video or sequence (with seqinfo.ini or det/det.txt) is in this folder"
        )
    return paths


def read_span_s(call: Call) -> tuple[float, float]:
    start_s, end_s = _seconds(call, "start", 0.0), _seconds(call, "end", math.inf)
    if end_s <= start_s:
        raise InputError(f"end={call.settings['end']} must be after start={start_s:g}")
    return start_s, end_s


def _seconds(call: Call, name: str, usual_s: float) -> float:
    if (text := call.settings[name]) is None:
        return usual_s
    if not (found := re.fullmatch(f"({CLOCK}) ?s?", text)):
        raise InputError(f"{name}={text}: give seconds, or a time such as 12:30 or 1:02:30.5")
    return clock_seconds(found[1])


def for_each(inputs: Iterable[Input], work: Callable[[Input], None]) -> None:
    """One input's fault does not stop the others, and the run still ends as failed."""
    faults = []
    for one in inputs:
        try:
            work(one)
        except InputError as error:
            faults.append(str(error))
    if faults:
        raise InputError("\n".join(faults))


def refuse_damage(name: str, damage: str | None) -> None:
    """To call once the outputs are written, so that a partial result never passes for a whole."""
    if damage:
        raise InputError(f"{name}: {damage}. Everything up to there is written")
