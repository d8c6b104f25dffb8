"""What a survey found, kept in the cache piece by piece, so that no frame is analysed twice."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hockeymot import limits
from hockeymot.errors import InputError
from hockeymot.io.cache import fits, make_folder, read_arrays, remove, sole_use, write_arrays

_SIGHTINGS_A_FILE = 300  # bounds the memory that a long shot takes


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

    @property
    def last_frame(self) -> int:
        return self.first_frame + len(self.times_s) - 1

    def joined(self, rest: "Shot") -> "Shot":
        rest = rest._replace(analysed=rest.analysed + len(self.times_s))
        arrays = map(np.concatenate, zip(self[2:], rest[2:], strict=True))
        return Shot(self.number, self.first_frame, *arrays)


_BY_BOX = Sighting._fields[1:]
_PEOPLE_FORMS = {
    "motion": "float A 3 3",
    "counts": "int A",
    "xyxy": "float N 4",
    "scores": "float N",
    "role_shares": "float N 3",
    "colours": "float N C",
    "embeddings": "float N D",
}
_PIECE_FORMS = {
    "number": "int",
    "first_frame": "int",
    "times_s": "float F",
    "analysed": "int A",
    "homographies": "float A 3 3",
    **dict.fromkeys(("confidence", "players", "tallest"), "float A"),
    "goes_on": "bool",
    "graphics": "float H W",
}


class Record:
    """A folder of pieces: a shot, or a stretch of a long one, each written after its sightings.

    It holds the pieces up to the first that is missing or damaged.

    Attributes:
        goes_on: whether the last shot has more frames to come.
        graphics: what the camera's estimator knew of the broadcast's graphics by then.
    """

    def __init__(self, folder: Path) -> None:
        self.shots: list[Shot] = []
        self.goes_on = False
        self.graphics = np.zeros((0, 0), np.float32)
        self._folder = folder
        self._pieces = 0
        self._people: list[list[Path]] = []  # for each shot
        self._held: list[Sighting] = []
        self._parts = 0
        while self._read_piece():
            pass
        self.finished = bool(read_arrays(self._end()))

    def add_sighting(self, sighting: Sighting) -> None:
        self._held.append(sighting)
        if len(self._held) == _SIGHTINGS_A_FILE:
            self._write_held()

    def add_shot(self, shot: Shot, goes_on: bool, graphics: np.ndarray) -> None:
        """Close the piece that the sightings since the last one belong to."""
        if self._held:
            self._write_held()
        write_arrays(self._piece(), shot._asdict() | {"goes_on": goes_on, "graphics": graphics})
        self._take(shot, goes_on, graphics)
        self._parts = 0

    def finish(self) -> None:
        write_arrays(self._end(), {"pieces": np.array(self._pieces)})
        self.finished = True

    def drop_the_rest(self) -> None:
        """Delete whatever follows a damaged piece, so that two attempts are never mixed."""
        ours = tuple(f"{piece}." for piece in range(self._pieces))
        for path in self._folder.glob("[0-9]*"):
            if not path.name.startswith(ours):
                remove(path)

    def sightings(self, index: int) -> Iterator[Sighting]:
        """One for each analysed frame of `shots[index]`."""
        for path in self._people[index]:
            if not (stored := _read_people(path)):
                raise InputError(f"{path} changed while it was in use; run the same command again")
            bounds = pairwise([0, *np.cumsum(stored["counts"])])
            for motion, (a, b) in zip(stored["motion"], bounds, strict=True):
                yield Sighting(motion, *(stored[name][a:b] for name in _BY_BOX))

    def _read_piece(self) -> bool:
        stored = read_arrays(self._piece())
        if not fits(stored, _PIECE_FORMS):
            return False
        arrays = (stored[name] for name in Shot._fields[2:])
        shot = Shot(int(stored["number"]), int(stored["first_frame"]), *arrays)
        sightings = sum(len(_read_people(path).get("counts", ())) for path in self._files_of(shot))
        if not (sightings == len(shot.analysed) > 0 and self._may_follow(shot)):
            return False
        self._take(shot, bool(stored["goes_on"]), stored["graphics"])
        return True

    def _may_follow(self, shot: Shot) -> bool:
        last = self.shots[-1] if self.shots else None
        earlier_s = last.times_s[-1] if last else -math.inf
        return bool(
            0 <= shot.number <= len(self.shots) + 1
            and 1 <= shot.first_frame <= limits.LAST_FRAME
            and (last is None or shot.first_frame == last.last_frame + 1)
            and (np.diff([earlier_s, *shot.times_s, math.inf]) > 0).all()
            and (np.diff([-1, *shot.analysed, len(shot.times_s)]) > 0).all()
        )

    def _take(self, shot: Shot, goes_on: bool, graphics: np.ndarray) -> None:
        if self.goes_on:
            self.shots[-1] = self.shots[-1].joined(shot)
            self._people[-1] += self._files_of(shot)
        else:
            self.shots.append(shot)
            self._people.append(self._files_of(shot))
        self.goes_on, self.graphics, self._pieces = goes_on, graphics, self._pieces + 1

    def _write_held(self) -> None:
        held = self._held
        filled = [sighting for sighting in held if len(sighting.xyxy)] or held[:1]
        arrays = {name: np.concatenate([getattr(s, name) for s in filled]) for name in _BY_BOX}
        arrays["motion"] = np.array([sighting.motion for sighting in held])
        arrays["counts"] = np.array([len(sighting.xyxy) for sighting in held])
        write_arrays(self._part(self._parts), arrays)
        self._held, self._parts = [], self._parts + 1

    def _files_of(self, shot: Shot) -> list[Path]:
        return list(map(self._part, range(math.ceil(len(shot.analysed) / _SIGHTINGS_A_FILE))))

    def _piece(self) -> Path:
        return self._folder / f"{self._pieces}.shot"

    def _part(self, part: int) -> Path:
        return self._folder / f"{self._pieces}.{part}.people"

    def _end(self) -> Path:
        return self._folder / f"{self._pieces}.end"


@contextmanager
def open_record(key: str) -> Iterator[Record]:
    """The record of this key. Other runs wait until the block ends, and then read its work."""
    with sole_use("surveys", key) as surveys:
        make_folder(surveys / key)
        with suppress(PermissionError):  # another user's
            os.utime(surveys / key)  # marks it as in use
        yield Record(surveys / key)


def _read_people(path: Path) -> Mapping[str, np.ndarray]:
    """Nothing if they are missing or damaged."""
    stored = read_arrays(path)
    if not fits(stored, _PEOPLE_FORMS):
        return {}
    counts = stored["counts"]
    return stored if (counts >= 0).all() and counts.sum() == len(stored["xyxy"]) else {}
