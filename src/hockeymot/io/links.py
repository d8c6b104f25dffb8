"""Keeping reads inside a dataset, whose symbolic links may lead anywhere."""

import os
import re
from pathlib import Path

from hockeymot.errors import InputError

# The last two names of a path that is plainly a part of some dataset.
_DATASET_PART = re.compile(
    r".*/(img1|images|labels|train|val|valid|test|(gt|det|labels)\.txt|seqinfo\.ini"
    r"|homography\.csv|data\.yaml)|(img1|images|labels|gt|det)/.*"
)


def inside(path: Path, folder: Path) -> Path:
    """`path`, unless a link takes it out of `folder` to something that is no dataset's part."""
    real = Path(os.path.realpath(path))
    if (
        _DATASET_PART.fullmatch(f"{real.parent.name}/{real.name}")
        or real.is_relative_to(os.path.realpath(folder))
        or os.environ.get("HOCKEYMOT_FOLLOW_LINKS") == "1"
    ):
        return path
    raise InputError(
        f"{path} is a link out of its folder, to {real}; "
        "if you made it or trust it, run again with HOCKEYMOT_FOLLOW_LINKS=1 in the environment"
    )


def as_given(path: Path) -> Path:
    """The whole path with its links unfollowed, so that a linked clip keeps the link's name."""
    return Path(os.path.normpath(path.absolute()))
