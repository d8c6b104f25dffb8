"""The McGill Hockey Player Tracking Dataset, labelled by Yingnan Zhao, Zihui Li and Kua Chen.

Rows are `frame,id,x,y,w,h,flag,kind,visibility`, with frames from 0. The flag is not a
confidence, so every row counts.
"""

import filecmp
import logging
from pathlib import Path

import numpy as np

from hockeymot.clip import Clip
from hockeymot.data.agreement import check_on_rink, up_to
from hockeymot.data.identities import Ids, count_ids
from hockeymot.data.mot import MissingSplit
from hockeymot.data.sequences import ReadOptions
from hockeymot.errors import InputError
from hockeymot.io.columns import needed_column
from hockeymot.io.file_format import FileFormat
from hockeymot.io.homographies import read_homographies
from hockeymot.io.links import inside
from hockeymot.io.mot import MotReader, read_ids
from hockeymot.io.tables import read_table

log = logging.getLogger(__name__)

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
    files: dict[str, Path] = {}
    for path in sorted(root.rglob("*/gt.txt")):
        if path.parent.name in SPLITS[split]:
            other = files.setdefault(path.parent.name, inside(path, root))
            if other != path and not filecmp.cmp(other, path, shallow=False):
                raise InputError(f"{other} and {path} differ; give a data.root= that holds one")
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
    rows = MotReader(IMAGE_SIZE, format=FileFormat(first_frame=0)).rows(table, "labels")
    every = rows.boxes(track_ids=read_ids(table), roles=_ROLES[kinds], teams=_TEAMS[kinds])
    labels = every[every.frames <= _LAST_FRAME.get(name, np.inf)]
    if frozen := len(every) - len(labels):
        log.info("%s: its last %d boxes are frozen, and are left out.", path, frozen)
    if not len(labels):
        raise InputError(f"{path}: no rows up to frame {_LAST_FRAME[name]}")
    length = int(labels.frames[-1])

    detections = homographies = None
    if options.detections:
        found = options.detections / f"{name}.txt"
        reader = MotReader(IMAGE_SIZE, format=options.format, beside=labels)
        detections = up_to(reader.detections(found), length, found)
    if options.homographies:
        matrices = options.homographies / f"{name}.homography.csv"
        homographies = read_homographies(matrices, length, may_outlast=True)
        check_on_rink(matrices, homographies, labels)
    return Clip(
        name,
        60 if name.startswith(("CAR", "CGY", "STL")) else 30,
        IMAGE_SIZE,
        length,
        labels=count_ids(labels, ids, _LONGEST_JUMP_PX),
        detections=detections,
        homographies=homographies,
        may_outlast=True,
        from_0=True,
    )
