"""The settings of the detector's training."""

from dataclasses import dataclass
from pathlib import Path

from hockeymot.settings import Count, NonNegative, Positive, Share
from hockeymot.training.schedule import Schedule


@dataclass(frozen=True)
class ClassNames:
    """What a YOLO dataset calls each kind of box, in any case. Other classes are background."""

    skater: tuple[str, ...]
    goalie: tuple[str, ...]
    official: tuple[str, ...]
    any_role: tuple[str, ...]
    ignored: tuple[str, ...]


@dataclass(frozen=True)
class DetectorRecipe:
    """`configs/detector_training/default.yaml` explains each field."""

    init: str
    epochs: Count
    steps_per_epoch: Count
    batch_size: Count
    learning_rate: Positive
    validate_every: Count
    threads: Count
    frames_per_s: Positive
    max_pictures: Count
    stills: Path | None
    stills_share: Share
    stills_weights: dict[str, NonNegative]
    classes: ClassNames

    def schedule(self) -> Schedule:
        return Schedule(
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            warmup_epochs=0.02 * self.epochs,
            warmup_start_rate=0,
            final_rate=0.01 * self.learning_rate,
            weight_decay=1e-5,
            gradient_limit=10,
            validate_every=self.validate_every,
            threads=self.threads,
            compile=False,
        )
