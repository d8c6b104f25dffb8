"""What `track`, `detect` and `register` do with their inputs, be it one clip or a season.

Every input is first checked and let go again, so that faults show before the long work and only
one input's data is in a process at a time. Those that are not finished are then worked on.
"""

import json
import logging
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from hockeymot.cli.claims import holding_claims
from hockeymot.cli.config import Call
from hockeymot.cli.outputs import (
    WHERE_IT_RUNS,
    Origin,
    claim_outputs,
    finished_outputs,
    mark_finished,
)
from hockeymot.cli.record import versions
from hockeymot.cli.spreading import Fault, Spread, open_workers, run_each
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.progress import progress_bar

log = logging.getLogger(__name__)

_SEQUENCE_FILES = ("gt/gt.txt", "det/det.txt", "homography.csv")


class Checked(NamedTuple):
    """What is kept of an input between checking it and working on it.

    Attributes:
        suffixes: of the files that it gets; `optional` has those that other settings would add.
        content: a hash of its data.
        tools: a hash of the weights, corrections and all else that settings only name.
        method: in words, what it is worked on with.
    """

    name: str
    suffixes: Sequence[str]
    optional: Sequence[str]
    content: str
    tools: str
    method: str = ""

    def files(self) -> list[str]:
        return [self.name + suffix for suffix in self.suffixes]


class Done(NamedTuple):
    """`damage` says why the files end before the input does, if they do."""

    summary: str
    damage: str | None


class Job(NamedTuple):
    """One input, open. `run` takes the output folder."""

    checked: Checked
    run: Callable[[Path], Done]


Opener = Callable[[Path], Job]


@dataclass(frozen=True)
class _Command:
    """What a worker is sent. `start` checks the settings and loads what all inputs share."""

    start: Callable[[Call, bool], Opener] = field(compare=False)
    call: Call = field(compare=False)
    lone_input: bool
    token: uuid.UUID = field(default_factory=uuid.uuid4)

    def check(self, path: Path) -> Checked:
        return _opener(self)(path).checked

    def work(self, out: Path, path: Path) -> Done:
        with _said_before():
            job = _opener(self)(path)
        return job.run(out)


@lru_cache(1)
def _opener(command: _Command) -> Opener:
    """Once in each process. A lone input is opened only once, too."""
    opener = command.start(command.call, command.lone_input)
    return lru_cache(1)(opener) if command.lone_input else opener


@contextmanager
def _said_before() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def run_season(call: Call, paths: Sequence[Path], start: Callable[[Call, bool], Opener]) -> None:
    """`start` is told whether there is only one input. Workers must be able to import it."""
    spread, command = call.top(Spread), _Command(start, call, len(paths) == 1)
    faults: dict[Path, str] = {}
    try:
        _opener(command)
        with holding_claims(), open_workers(spread) as workers:
            checks = run_each(command.check, list(dict.fromkeys(paths)), workers)
            found = dict(iter(progress_bar(checks, "Checking", "input", total=len(paths), delay=3)))
            faults |= {path: one.message for path, one in found.items() if isinstance(one, Fault)}
            inputs = {path: one for path in paths if isinstance(one := found[path], Checked)}
            _refuse_clashes([(path, inputs[path]) for path in paths if path in inputs])
            if not inputs:
                raise _failure(faults, paths)
            out, origins = _claim(call, paths, inputs)
            unfinished = _unfinished(out, inputs)
            for fault in faults.items():
                log.info("Going on without %s", _line(*fault))
            work = partial(command.work, out)
            for path, done in run_each(work, unfinished, workers):
                if isinstance(done, Fault):
                    faults[path] = done.message
                    if len(unfinished) > 1:
                        log.info("Going on without %s", _line(path, done.message))
                    continue
                if done.damage:  # a partial result never passes for a whole one
                    faults[path] = _line(path, f"{done.damage}. Everything up to there is written")
                else:
                    mark_finished(out, inputs[path].files(), origins[path])
                print(done.summary, flush=True)
    finally:
        _opener.cache_clear()
    if faults:
        raise _failure(faults, paths)


def _refuse_clashes(inputs: Sequence[tuple[Path, Checked]]) -> None:
    taken: dict[str, Path] = {}
    for path, one in inputs:
        for name in one.files():
            if other := taken.get(name.casefold()):
                raise InputError(
                    f"{other} and {path} would both be written as {name}; "
                    "rename one, or give it a run with another out="
                )
            taken[name.casefold()] = path


def _claim(
    call: Call, paths: Sequence[Path], inputs: Mapping[Path, Checked]
) -> tuple[Path, dict[Path, Origin]]:
    settings = {k: v for k, v in call.settings.items() if k not in WHERE_IT_RUNS}
    shared = json.dumps([settings, versions()], sort_keys=True)
    data = {one.name: fingerprint(one.content, one.tools) for one in inputs.values()}
    origins = {
        path: Origin(path, one.content, fingerprint(shared, data[one.name], repr(one.suffixes)))
        for path, one in inputs.items()
    }
    by_name = {
        one.name + suffix: origins[path]
        for path, one in inputs.items()
        for suffix in (*one.optional, *one.suffixes)
    }
    reads = [*paths, *(path / part for path in paths if path.is_dir() for part in _SEQUENCE_FILES)]
    if folder := call.settings.get("data", {}).get("detections"):
        reads += [Path(folder, f"{one.name}.txt").expanduser() for one in inputs.values()]
    names = [name for one in inputs.values() for name in one.files()]
    return claim_outputs(call, names, reads, by_name, data, by_name), origins


def _unfinished(out: Path, inputs: Mapping[Path, Checked]) -> list[Path]:
    finished = finished_outputs(out)
    paths = [path for path, one in inputs.items() if not finished.issuperset(one.files())]
    if skipped := len(inputs) - len(paths):
        print(f"Skipped {skipped} of {len(inputs)} input(s), which are finished in {out}")
    for method, count in Counter(inputs[path].method for path in paths).items():
        if method:
            log.info("%d input(s): %s.", count, method)
    return paths


def _line(path: Path, message: str) -> str:
    return message if str(path) in message else f"{path}: {message}"


def _failure(faults: Mapping[Path, str], paths: Sequence[Path]) -> InputError:
    """A fault that all inputs share is said once: it may well be a setting's."""
    if len(faults) == len(paths) and len(messages := set(faults.values())) == 1:
        return InputError(messages.pop())
    lines = [_line(*fault) for fault in sorted(faults.items())]
    return InputError("\n".join([f"{len(faults)} of {len(paths)} inputs failed:", *lines]))
