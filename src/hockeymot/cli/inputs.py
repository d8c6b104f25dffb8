"""The inputs on a command line, and the part of each that is wanted."""

import math
import re
from collections.abc import Collection
from pathlib import Path

from hockeymot.cli.config import Call
from hockeymot.data.sequences import is_sequence, sequences_in
from hockeymot.errors import InputError
from hockeymot.settings import CLOCK, clock_seconds


def input_paths(call: Call, *kinds: Collection[str]) -> list[Path]:
    """A folder stands for its sequences, and its files of other names with the first suffixes.

    One that has neither stands for its files with the next suffixes.
    """
    if not call.inputs:
        raise InputError(f"give an input: hockeymot {call.command} INPUT... out=DIR")
    return [path for given in call.inputs for path in _paths(given, kinds)]


def _paths(given: Path, kinds: tuple[Collection[str], ...]) -> list[Path]:
    if not given.exists():
        raise InputError(f"{given}: no such file or folder")
    if not given.is_dir() or is_sequence(given):
        return [given]
    sequences = sequences_in(given)
    files = sorted(path for path in given.iterdir() if not path.name.startswith("."))
    files = [path for path in files if path.with_suffix("") not in sequences and not path.is_dir()]
    for suffixes in kinds:
        if paths := sequences + [path for path in files if path.suffix.lower() in suffixes]:
            return paths
    raise InputError(
        f"{given}: no video or sequence (with seqinfo.ini or det/det.txt) is in this folder"
    )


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
