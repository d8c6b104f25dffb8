"""A page, complete in one file, on which a user clicks a frame's rink landmarks."""

import base64
import json
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from hockeymot.files import write_text
from hockeymot.rink.landmarks import COLUMNS, LARGEST_MISS_M, named_landmarks
from hockeymot.rink.markings import Rink


def write_landmark_page(
    path: Path, name: str, frame: int, picture: np.ndarray, pixel_aspect: float, rink: Rink
) -> None:
    """`picture` is (height, width, 3) BGR source pixels. The page saves `<name>.landmarks.csv`."""
    _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 95])
    content = {
        "name": name,
        "frame": frame,
        "picture": "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode(),
        "pixelAspect": pixel_aspect,
        "columns": COLUMNS,
        "largestMissM": LARGEST_MISS_M,
        "landmarks": named_landmarks(rink),
        "boards": rink.boards().round(3).tolist(),
        "markings": [(mark.paint, mark.polygon_m.round(3).tolist()) for mark in rink.markings()],
    }
    # With no "<" in the JSON, no file name can end the script element that holds it.
    embedded = json.dumps(content).replace("<", r"\u003c")
    template = files(__package__).joinpath("landmark_page.html").read_text(encoding="utf-8")
    write_text(path, template.replace("{{content}}", embedded))
