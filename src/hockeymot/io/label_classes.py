"""Which labelled rows count, from the flag in column 7 and the class in column 8."""

import logging
from pathlib import Path

import numpy as np

from hockeymot.io.columns import CLASS_NAMES, FLAG_NAMES, find_column, needed_column
from hockeymot.io.file_format import Classes, FileFormat
from hockeymot.io.links import inside
from hockeymot.io.tables import Table
from hockeymot.io.text import read_lines

log = logging.getLogger(__name__)

# MOTChallenge's classes, of which only the first counts.
_PEDESTRIAN, _ALL_CLASSES = 1, np.arange(1, 14)
_LOOKALIKES = (7, 8, 12)  # static person, distractor, reflection
_DISTRACTORS = {"mot17": (2, *_LOOKALIKES), "mot20": (2, 6, *_LOOKALIKES)}
_THINGS = {"puck", "ball", "stick", "hockey stick", "goal", "net", "scoreboard"}
_LARGEST_FLAGGED_SHARE = 0.35  # a column of teams has more zeros than this


def class_names_file(labels: Path) -> Path:
    """CVAT writes it, with one name a line."""
    return labels.with_name("labels.txt")


def sort_labels(
    table: Table, ids: np.ndarray, file_format: FileFormat
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, whether it counts, and whether it is a distractor. TrackEval does the same.

    A tracker's box on a distractor is left out, and on any other row that does not count is false.
    """
    names = _class_names(table.path)
    flagged = _flagged(table, file_format)
    scheme = file_format.classes
    if scheme in ("auto", "all"):
        classes = table.values(find_column(table, CLASS_NAMES, 7))
    else:
        classes = table.whole_numbers(needed_column(table, CLASS_NAMES, 7, "class"), "class")
    if scheme == "auto":
        scheme = _scheme(table, classes, flagged, names)

    if isinstance(scheme, tuple):
        counts = np.isin(classes, scheme)
        distracts = ~counts
    elif scheme == "all":
        things = [number for number, name in enumerate(names, 1) if name in _THINGS]
        counts, distracts = ~np.isin(classes, things), np.zeros(len(table), bool)
    else:
        counts, distracts = classes == _PEDESTRIAN, np.isin(classes, _DISTRACTORS[scheme])
    is_motchallenge = scheme in _DISTRACTORS and not counts.all()  # its other classes show it
    if file_format.zero_flag == "auto" and not (names or is_motchallenge):
        _check_flags(table, ids, flagged)
    counts &= ~flagged
    if not counts.all():
        log.info(
            "%s: %d rows do not count, by their flag or class; %d of them are distractors.",
            *(table.path, (~counts).sum(), distracts.sum()),
        )
    return counts, distracts


def _class_names(labels: Path) -> list[str]:
    path = class_names_file(labels)
    if path == labels or not path.exists():
        return []
    return [name.strip().lower() for name in read_lines(inside(path, path.parent))]


def _flagged(table: Table, file_format: FileFormat) -> np.ndarray:
    index = find_column(table, FLAG_NAMES, 6)
    if (
        index is None
        or file_format.zero_flag == "keep"
        or not np.isfinite(table.values(index)).any()
    ):
        return np.zeros(len(table), bool)
    return table.column(index, "flag") == 0


def _scheme(table: Table, classes: np.ndarray, flagged: np.ndarray, names: list[str]) -> Classes:
    """Hockey datasets keep a team or a role here, and count every class."""
    motchallenge: Classes = "mot20" if table.path.parent.parent.name[:5] == "MOT20" else "mot17"
    if not np.isin(classes, _ALL_CLASSES).all():
        return "all"
    if names:
        return motchallenge if names[0] == "pedestrian" else "all"
    others = classes != _PEDESTRIAN
    if flagged[others].all() and not flagged.all():
        return motchallenge
    if not others.all():
        table.refuse(
            np.isin(classes, _LOOKALIKES) & ~flagged,
            "in MOTChallenge this class is a distractor, but the row is not flagged 0; set "
            f"format.classes={motchallenge} to leave such rows out, or format.classes=all",
        )
    return "all"


def _check_flags(table: Table, ids: np.ndarray, flagged: np.ndarray) -> None:
    """A few whole tracks may be flagged. Other files use the column for something else."""
    if flagged.any():
        too_many = flagged.mean() > _LARGEST_FLAGGED_SHARE
        table.refuse(
            flagged & (too_many | np.isin(ids, ids[~flagged])),
            "column 7 is 0, but it does not look like MOTChallenge's ignore flag; set "
            "format.zero_flag=keep to count such rows, or format.zero_flag=ignore",
        )
