"""Which column of a table is which: by its heading, or else by MOTChallenge's order."""

from hockeymot.errors import InputError
from hockeymot.io.file_format import BoxLayout
from hockeymot.io.tables import Table

FRAME_NAMES = ("frame", "frameid", "framenumber", "framenum", "frameno", "frameindex", "frameidx")
ID_NAMES = ("trackid", "trackerid", "playerid", "objectid", "identity", "id")
SCORE_NAMES = ("score", "conf", "confidence", "prob", "probability")
FLAG_NAMES = ("flag", "mark", "consider", "notignored", *SCORE_NAMES)
CLASS_NAMES = ("class", "classid", "cls", "category", "categoryid", "label")
_OTHER_NAMES = (*CLASS_NAMES, "team", "teamid", "role", "visibility", "worldx")
_SIZE_NAMES = (("w", "bbwidth", "bboxwidth", "width"), ("h", "bbheight", "bboxheight", "height"))
_BOX_NAMES: dict[BoxLayout, tuple[tuple[str, ...], ...]] = {
    "xyxy": (  # corners first: beside them, a width may be the picture's
        ("x1", "xmin", "xtl", "left"),
        ("y1", "ymin", "ytl", "top"),
        ("x2", "xmax", "xbr", "right"),
        ("y2", "ymax", "ybr", "bottom"),
    ),
    "xywh": (
        ("bbleft", "bboxleft", "left", "x0", "x1", "xmin", "x"),
        ("bbtop", "bboxtop", "top", "y0", "y1", "ymin", "y"),
        *_SIZE_NAMES,
    ),
    "cxcywh": (
        ("cx", "xc", "xcenter", "xcentre", "centerx", "centrex"),
        ("cy", "yc", "ycenter", "ycentre", "centery", "centrey"),
        *_SIZE_NAMES,
    ),
}
_ALL_BOX_NAMES = {name for box in _BOX_NAMES.values() for names in box for name in names}


def find_column(table: Table, names: tuple[str, ...], usual: int) -> int | None:
    """By name; else in its usual place, unless the header shows another layout or meaning."""
    if (index := table.find(names)) is not None:
        return index
    taken = usual < len(table.header) and table.header[usual] in _OTHER_NAMES
    return usual if _in_usual_order(table) and not taken else None


def needed_column(table: Table, names: tuple[str, ...], usual: int, meaning: str) -> int:
    if (index := find_column(table, names, usual)) is None:
        raise InputError(f"{table.path}: the header names no {meaning} column; head it {meaning!r}")
    return index


def box_columns(table: Table, stated: BoxLayout) -> tuple[BoxLayout, list[int]]:
    """Those that the header names; else columns 3 to 6, unless a known name says otherwise."""
    for layout, box_names in _BOX_NAMES.items():
        columns = [index for names in box_names if (index := table.find(names)) is not None]
        if len(columns) == 4:
            # x,y may be meant as the centre, which only the option can say.
            loose = [table.header[index] for index in columns[:2]] == ["x", "y"]
            return stated if loose and stated == "cxcywh" else layout, columns
    headed = zip(table.header[2:], _BOX_NAMES[stated], strict=False)
    if not _in_usual_order(table) or any(
        name in _ALL_BOX_NAMES and name not in names for name, names in headed
    ):
        raise InputError(
            f"{table.path}: the header names no whole box; "
            "head its columns x,y,w,h or x1,y1,x2,y2 or cx,cy,w,h"
        )
    return stated, [2, 3, 4, 5]


def _in_usual_order(table: Table) -> bool:
    """Whether each known name is where MOTChallenge has it: frame, id, the box, then the rest."""
    parts = (FRAME_NAMES, ID_NAMES, *[_ALL_BOX_NAMES] * 4)
    known = {*FRAME_NAMES, *ID_NAMES, *_ALL_BOX_NAMES, *FLAG_NAMES}
    first = zip(table.header, parts, strict=False)
    misplaced = any(name in known and name not in names for name, names in first)
    return not misplaced and {*FRAME_NAMES, *_ALL_BOX_NAMES}.isdisjoint(table.header[6:])
