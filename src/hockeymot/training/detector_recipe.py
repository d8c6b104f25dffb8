"""The settings of the detector's training."""

from dataclasses import dataclass
from pathlib import Path

from hockeymot.settings import Count, NonNegative, Positive, Share
from hockeymot.training.schedule import ShortSchedule


@dataclass(frozen=True)
class ClassNames:
    """What a YOLO dataset calls each kind of box, in any case. Other classes are background."""

    skater: tuple[str, ...]
    goalie: tuple[str, ...]
    official: tuple[str, ...]
    any_role: tuple[str, ...]
    ignored: tuple[str, ...]


@dataclass(frozen=True)
class DetectorRecipe(ShortSchedule):
    """`configs/detector_training/default.yaml` explains each field."""

    init: str
    validate_every: Count
    frames_per_s: Positive
    max_pictures: Count
    stills: Path | None
    stills_share: Share
    stills_weights: dict[str, NonNegative]
    classes: ClassNames
