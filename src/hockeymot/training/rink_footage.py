"""Real footage as material for the rink network: pictures, and the views that it can solve."""

from collections.abc import Iterator, Sequence
from glob import glob
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

import cv2
import numpy as np

from hockeymot.errors import InputError
from hockeymot.footage.cuts import mark_shots
from hockeymot.footage.framing import find_framing
from hockeymot.footage.sources import open_footage
from hockeymot.rink import camera as cam
from hockeymot.rink.evidence import RinkReader
from hockeymot.rink.fitting import ODDITIES
from hockeymot.rink.markings import Rink
from hockeymot.rink.solving import solve_frames
from hockeymot.survey.sampling import sample
from hockeymot.training.rink_arenas import altered
from hockeymot.training.rink_views import View

_WIDTH_PX = 720
_LARGEST_DOUBT_M = 0.3

Shot = list[np.ndarray]
"""BGR pictures that one camera took."""


def read_shots(pattern: str, step_s: float, most_pictures: int) -> list[Shot]:
    """The first pictures of the files that match. All the stills count as one camera's."""
    given = Path(pattern).expanduser()  # a real name may have brackets of its own
    paths = [given] if given.exists() else list(map(Path, sorted(glob(str(given)))))  # noqa: PTH207
    if not paths:
        raise InputError(f"{pattern}: no such video or stills")
    pictures = (picture for path in paths for picture in _pictures(path, step_s))
    first = islice(pictures, most_pictures)
    return [[picture for _, picture in shot] for _, shot in groupby(first, itemgetter(0))]


def solved_views(shots: Sequence[Shot], rink: Rink, reader: RinkReader) -> list[View]:
    """The pictures that are solved with little doubt, each with the rink as it was found to be."""
    views = []
    for shot in shots:
        seen = [(picture, evidence) for picture in shot if (evidence := reader.read(picture))]
        solutions = solve_frames(rink, [evidence for _, evidence in seen])
        for (picture, evidence), solution in zip(seen, solutions, strict=True):
            if solution.holds and solution.doubt_m <= _LARGEST_DOUBT_M:
                to_pixels = cam.view_to_pixels(picture.shape[1::-1], evidence.shape)
                found = altered(rink, *solution.state[ODDITIES].round(1))
                views.append(View(picture, found, to_pixels @ cam.projection(solution.state)))
    return views


def _pictures(path: Path, step_s: float) -> Iterator[tuple[object, np.ndarray]]:
    """Each with a key that its shot's pictures share."""
    footage = open_footage(path)
    framing = find_framing(footage)
    for chosen in sample(mark_shots(footage.frames()), step_s):
        picture = framing.picture(chosen.frame)
        if (scale := _WIDTH_PX / picture.shape[1]) < 1:
            picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        is_still = footage.duration_s * footage.fps <= 1
        if chosen.shot:
            yield None if is_still else (path, chosen.shot), picture
