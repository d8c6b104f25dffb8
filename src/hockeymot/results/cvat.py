"""Tracks as the archive that CVAT imports under the name "MOT 1.1"."""

from collections.abc import Iterable
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from hockeymot.clip import BoxTable
from hockeymot.files import whole_file
from hockeymot.io.mot import format_mot

# One class for everybody: MOTChallenge's tools take class 2 for a distractor.
LABEL = "player"


def write_cvat(path: Path, blocks: Iterable[BoxTable]) -> None:
    with whole_file(path) as scratch, ZipFile(scratch, "w") as archive:
        archive.writestr(_entry("gt/labels.txt"), f"{LABEL}\n")
        with archive.open(_entry("gt/gt.txt"), "w") as file:
            for block in blocks:
                # Column 7 is no score here: 0 would mark a box as ignored.
                file.write(format_mot(block.replace(scores=None), as_labels=True).encode())


def _entry(name: str) -> ZipInfo:
    """Undated, so that the same tracks give the same bytes."""
    entry = ZipInfo(name)
    entry.compress_type, entry.external_attr = ZIP_DEFLATED, 0o644 << 16
    return entry
