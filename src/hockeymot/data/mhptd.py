"""The McGill Hockey Player Tracking Dataset, labelled by Yingnan Zhao, Zihui Li and Kua Chen.

Rows are `frame,id,x,y,w,h,flag,kind,visibility`, with frames from 0. The flag is not a
confidence, so every row counts.
"""

from pathlib import Path

import numpy as np

from hockeymot.clip import BoxTable, Clip
from hockeymot.data.identities import Ids, count_ids
from hockeymot.data.mot import MissingSplit
from hockeymot.data.sequences import ReadOptions
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.io.homographies import read_homographies
from hockeymot.io.mot import ID_NAMES, MotReader, needed_column
from hockeymot.io.tables import read_table

IMAGE_SIZE = (1280, 720)
SPLITS = {
    "train": (
        "CAR_VS_NYR_002",
        "CGY_vs_DAL_001",
        "CGY_vs_DAL_002",
        "CHI_VS_TOR_2016_001",
        "CHI_VS_TOR_2016_002",
        "CHI_VS_TOR_2016_003",
        "PIT_VS_SJ_2019_002",
        "STL_VS_SAJ_2019_003",
        "allstar_2019_002",
        "allstar_2019_005",
        "allstar_2019_006",
    ),
    "val": ("CAR_VS_BOS_2019_002", "PIT_VS_WAS_2016_001", "allstar_2019_003"),
    "test": (  # the seven clips of the paper's Table III
        "CAR_VS_BOS_2019_001",
        "CAR_VS_NYR_001",
        "CGY_vs_DAL_003",
        "CHI_VS_TOR_2016_004",
        "PIT_VS_SJ_2019_001",
        "STL_VS_SAJ_2019_001",
        "allstar_2019_001",
    ),
}
_LAST_FRAME = {"CGY_vs_DAL_003": 3326}  # its boxes freeze after this
_LONGEST_JUMP_PX = 150  # further than this in a frame, the id has moved to another player
# By column 8: the two teams' skaters, their goalies, the officials.
_ROLES = np.array([-1, 0, 0, 1, 1, 2])
_TEAMS = np.array([-1, 0, 1, 0, 1, -1])


def load_mhptd(root: Path, split: str, ids: Ids, options: ReadOptions) -> list[Clip]:
    """A split of the benchmark, from `<clip>/gt.txt` files at any depth under `root`."""
    if split not in SPLITS:
        raise MissingSplit(f"MHPTD has no split {split!r}; choose {', '.join(SPLITS)}")
    files = {path.parent.name: path for path in sorted(root.rglob("gt.txt"))}
    if missing := [name for name in SPLITS[split] if name not in files]:
        raise InputError(
            f"{root}: no {missing[0]}/gt.txt; `hockeymot download out=DIR` fetches the labels"
        )
    return [read_mhptd_clip(files[name], ids, options) for name in SPLITS[split]]


def read_mhptd_clip(path: Path, ids: Ids, options: ReadOptions) -> Clip:
    name = path.parent.name
    table = read_table(path)
    if not len(table):
        raise InputError(f"{path}: no rows")
    kinds = table.whole_numbers(needed_column(table, ("kind", "class"), 7, "kind"), "kind")
    table.refuse((kinds < 1) | (kinds > 5), "the kind must be 1 to 5")
    frames, xyxy = MotReader(IMAGE_SIZE).frames_and_boxes(table, first_frame=0)
    persons = table.whole_numbers(needed_column(table, ID_NAMES, 1, "id"), "id")
    boxes = Detections(xyxy, track_ids=persons, roles=_ROLES[kinds], teams=_TEAMS[kinds])
    labels = BoxTable.sorted(frames, boxes)
    labels = labels[labels.frames <= _LAST_FRAME.get(name, np.inf)]
    if not len(labels):
        raise InputError(f"{path}: no rows up to frame {_LAST_FRAME[name]}")
    length = int(labels.frames[-1])

    detections = homographies = None
    if options.detections:
        reader = MotReader(IMAGE_SIZE, format=options.format)
        detections = reader.detections(options.detections / f"{name}.txt")
        detections = detections[detections.frames <= length]  # the video outlasts the labels
    if options.homographies:
        matrices = options.homographies / f"{name}.homography.csv"
        homographies = read_homographies(matrices, length, may_outlast=True)
    return Clip(
        name,
        60 if name.startswith(("CAR", "CGY", "STL")) else 30,
        IMAGE_SIZE,
        length,
        labels=count_ids(labels, ids, _LONGEST_JUMP_PX),
        detections=detections,
        homographies=homographies,
    )
