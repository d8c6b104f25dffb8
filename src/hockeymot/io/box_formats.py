"""A table's boxes as corners in pixels, checked against what the options say they are."""

import logging

import numpy as np

from hockeymot import limits
from hockeymot.errors import InputError
from hockeymot.io.columns import box_columns
from hockeymot.io.file_format import FileFormat, Kind, advice
from hockeymot.io.tables import Table

log = logging.getLogger(__name__)

_ENOUGH_BOXES = 10


def read_boxes(
    table: Table, image_size: tuple[int, int], file_format: FileFormat, kind: Kind
) -> np.ndarray:
    """(N, 4), in the file's row order. The work is done in place, since N may be millions."""
    stated = file_format.of(kind)
    layout, columns = box_columns(table, stated.boxes)
    box = np.empty((len(table), 4))
    for target, index in zip(box.T, columns, strict=True):
        target[:] = table.column(index, "box")
    reach = max(box.max(initial=0), -box.min(initial=0))
    if reach > limits.FARTHEST_COORDINATE_PX / 2:
        table.refuse_row(int(np.abs(box).argmax()) // 4, "the box is far outside any picture")
    units = "fractions" if reach <= limits.LARGEST_FRACTION else "pixels"
    if reach and units != stated.units:
        centres = "; if x,y is the box's centre, as in YOLO, also format.boxes=cxcywh"
        raise InputError(
            f"{table.path}: the boxes look like {units}; {advice(kind, 'units', units)}"
            + centres * (units == "fractions" and layout == "xywh")
        )
    if units == "fractions":
        box *= np.tile(image_size, 2)
    elif len(box) and box[:, 2].min() > limits.LARGEST_FRACTION and 0 < box[:, 3].max() <= 1:
        table.refuse_row(
            0,
            "the heights look like scores; if there is no id, add the header frame,x,y,w,h,score",
        )

    x, y, right, bottom = box.T
    if layout == "xyxy":
        sizes = f"; if these are sizes, set format.{kind}.boxes=xywh"
        table.refuse((right < x) | (bottom < y), "read as corners, a size is negative" + sizes)
    else:
        table.refuse((right < 0) | (bottom < 0), "a size is negative")
        if file_format.own(kind).boxes is None and _look_like_corners(box, image_size):
            table.refuse_row(
                0,
                f"the boxes look like corners; {advice(kind, 'boxes', 'xyxy')} "
                f"(if they are not, set format.{kind}.boxes={layout})",
            )
        for start, end in ((x, right), (y, bottom)):
            if layout == "cxcywh":
                start -= end / 2
            end += start
    outside = np.count_nonzero((x >= image_size[0]) | (y >= image_size[1]))
    if outside > max(len(box) / 10, _ENOUGH_BOXES):
        log.warning(
            "%s: %d of %d boxes lie outside a %dx%d picture; were they made at another size?",
            *(table.path, outside, len(box), *image_size),
        )
    return box


def _look_like_corners(box: np.ndarray, image_size: tuple[int, int]) -> bool:
    """Whether the sizes exceed the corner, and either overhang or grow with it."""
    box = box[:: len(box) // 10_000 + 1]
    if not len(box) or (box[:, 2:] >= box[:, :2]).all(axis=1).mean() < 0.95:
        return False
    enough = len(box) >= _ENOUGH_BOXES  # a few boxes say little, so they must reach further out
    overhanging = ((box[:, :2] + box[:, 2:]) / image_size).max(axis=1) > (1.05 if enough else 1.25)
    x, width = box[:, 0], box[:, 2]
    return bool(overhanging.mean() > 0.1 or (enough and 2 * np.std(width - x) + 1 < np.std(width)))
