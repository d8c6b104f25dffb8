"""What a survey found, kept in the cache shot by shot, so that no frame is analysed twice."""

import math
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from hockeymot.errors import InputError
from hockeymot.io.files import cache_folder, whole_file, write_text

_SIGHTINGS_A_FILE = 300  # bounds the memory that a long shot takes
_CACHE_BYTES = 10 * 2**30
_IN_USE_S = 24 * 3600


class Sighting(NamedTuple):
    """The N people on the ice in one analysed frame, in working pixels.

    Attributes:
        motion: (3, 3) map from the last analysed frame to this one; NaN if unknown.
        role_shares: (N, 3) by `ROLES`; NaN from a detector that knows no roles.
        colours: (N, C) of their kits.
        embeddings: (N, D); D is 0 without an encoder.
    """

    motion: np.ndarray
    xyxy: np.ndarray
    scores: np.ndarray
    role_shares: np.ndarray
    colours: np.ndarray
    embeddings: np.ndarray


_BY_BOX = Sighting._fields[1:]


class Shot(NamedTuple):
    """F consecutive frames, of which A were analysed.

    Attributes:
        number: from 1; 0 for a fade.
        times_s: (F,)
        analysed: (A,) rows of `times_s`.
        homographies: (A, 3, 3) working pixels to rink metres; NaN where unsolved.
        confidence: (A,) in those.
        players: (A,) how many the detector was sure of.
        tallest: (A,) the height of the tallest of them, as a share of the picture's.
    """

    number: int
    first_frame: int
    times_s: np.ndarray
    analysed: np.ndarray
    homographies: np.ndarray
    confidence: np.ndarray
    players: np.ndarray
    tallest: np.ndarray


class Record:
    """A folder of shots. Each is written after its sightings, so one that is there is whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: list[Sighting] = []
        self._parts = 0
        self.shots: list[Shot] = []
        while (path := self._path(len(self.shots))).exists():
            stored = _load(path)
            numbers = {name: int(stored.pop(name)) for name in ("number", "first_frame")}
            self.shots.append(Shot(**numbers, **stored))  # type: ignore[arg-type]

    @property
    def finished(self) -> bool:
        return self._end().exists()

    def add_sighting(self, sighting: Sighting) -> None:
        self._held.append(sighting)
        if len(self._held) == _SIGHTINGS_A_FILE:
            self._write_held()

    def add_shot(self, shot: Shot) -> None:
        """Close the shot that the sightings since the last one belong to."""
        if self._held:
            self._write_held()
        _save(self._path(len(self.shots)), shot._asdict())
        self.shots.append(shot)
        self._parts = 0

    def finish(self) -> None:
        write_text(self._end(), "")

    def sightings(self, index: int) -> Iterator[Sighting]:
        """One for each analysed frame of `shots[index]`."""
        for part in range(math.ceil(len(self.shots[index].analysed) / _SIGHTINGS_A_FILE)):
            stored = _load(self._path(index, part))
            for motion, (a, b) in zip(stored["motion"], pairwise(stored["bounds"]), strict=True):
                yield Sighting(motion, *(stored[name][a:b] for name in _BY_BOX))

    def _write_held(self) -> None:
        held = self._held
        filled = [sighting for sighting in held if len(sighting.xyxy)] or held[:1]
        arrays = {name: np.concatenate([getattr(s, name) for s in filled]) for name in _BY_BOX}
        arrays["motion"] = np.array([sighting.motion for sighting in held])
        arrays["bounds"] = np.cumsum([0, *(len(sighting.xyxy) for sighting in held)])
        _save(self._path(len(self.shots), self._parts), arrays)
        self._held, self._parts = [], self._parts + 1

    def _path(self, index: int, part: int | None = None) -> Path:
        return self._folder / (f"{index}.npz" if part is None else f"{index}-{part}.npz")

    def _end(self) -> Path:
        return self._folder / f"{len(self.shots)}.end"


def open_record(key: str) -> Record:
    """The record of this key, with room made for it by deleting those unused for longest."""
    surveys = cache_folder("surveys")
    (surveys / key).mkdir(parents=True, exist_ok=True)
    (surveys / key).touch()
    if not any((surveys / key).iterdir()):
        with suppress(FileNotFoundError):  # another run is making room too
            _make_room(surveys)
    return Record(surveys / key)


def _make_room(surveys: Path) -> None:
    total_bytes = 0
    for used_s, folder in sorted(
        ((f.stat().st_mtime, f) for f in surveys.glob("*/")), reverse=True
    ):
        total_bytes += sum(file.stat().st_size for file in folder.iterdir())
        if total_bytes > _CACHE_BYTES and used_s < time.time() - _IN_USE_S:
            shutil.rmtree(folder)


def _save(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with whole_file(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def _load(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(f"{path.parent} is damaged; it is only a cache, so delete it") from error
