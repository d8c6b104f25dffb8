"""The real validation set's boxes, ids, roles and teams. `labels/boxes.md` describes them."""

from pathlib import Path

import numpy as np

from hockeymot.boxes import from_xywh
from hockeymot.clip import BoxTable
from hockeymot.detections import ROLES, Detections

VALIDATION = {"BUF_EDM_2016": "footage/BUF_EDM_2016.mp4"} | {
    f"no{number}_xvid": f"footage/nhl-lowres/no{number}_xvid.avi"
    for number in (101, 186, 317, 35, 432)
}
"""Each clip's video, relative to the data folder."""


def read_validation(name: str) -> tuple[BoxTable, BoxTable]:
    """A clip's labelled boxes, and those to ignore. A frame without a row is not labelled."""
    path = Path(__file__).with_name("labels") / f"{name}.csv"
    rows = np.genfromtxt(path, dtype=None, delimiter=",", names=True, filling_values=-1)
    boxes = Detections(
        from_xywh(np.column_stack([rows[column] for column in "xywh"])),
        track_ids=rows["track_id"],
        roles=[ROLES.index(role) for role in rows["role"]],
        teams=rows["team"],
    )
    table = BoxTable(rows["frame"], boxes)
    return table[rows["ignore"] == 0], table[rows["ignore"] == 1]
