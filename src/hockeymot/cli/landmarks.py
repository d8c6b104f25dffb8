"""`hockeymot landmarks`."""

from dataclasses import dataclass

import numpy as np

from hockeymot.cli.config import Call
from hockeymot.cli.outputs import claim_outputs
from hockeymot.drawing.landmark_page import write_landmark_page
from hockeymot.errors import InputError
from hockeymot.footage.frames import Footage
from hockeymot.footage.sources import open_footage
from hockeymot.rink.markings import RINKS, RinkName
from hockeymot.settings import Count


@dataclass(frozen=True)
class _Choice:
    frame: Count
    rink: RinkName


def run(call: Call) -> None:
    if len(call.inputs) != 1:
        raise InputError("give one video, sequence folder or still: hockeymot landmarks INPUT")
    choice, footage = call.top(_Choice), open_footage(call.inputs[0])
    picture, name = _picture(footage, choice.frame), footage.name
    file_name = f"{name}.landmarks.html"
    page = claim_outputs(call, [file_name], call.inputs) / file_name
    write_landmark_page(page, name, choice.frame, picture, footage.pixel_aspect, RINKS[choice.rink])
    print(
        f"Open {page} in a browser, click four or more landmarks, and save them.\n"
        f"Then give the saved {name}.landmarks.csv to track or register as landmarks=FILE."
    )


def _picture(footage: Footage, number: int) -> np.ndarray:
    last = 0
    for frame in footage.frames():
        if frame.number == number:
            return frame.picture()
        if frame.number > number:
            raise InputError(f"frame={number}: it cannot be decoded; try frame={frame.number}")
        last = frame.number
    cause = footage.damage or f"its last frame is {last}"
    raise InputError(f"frame={number} is not in {footage.name}: {cause}")
