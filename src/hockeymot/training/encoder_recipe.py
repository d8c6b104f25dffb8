"""The settings of an appearance encoder's training."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from hockeymot.settings import Count, NonNegative, Positive, Share
from hockeymot.training.schedule import Schedule

CropSide = Annotated[int, Meta(ge=16, le=1024)]


@dataclass(frozen=True)
class EncoderRecipe:
    """`configs/encoder_training/default.yaml` explains each field."""

    init: str
    architecture: Literal["osnet_x0_25", "osnet_x0_5", "osnet_x0_75", "osnet_x1_0"]
    crop_size: tuple[CropSide, CropSide] | None
    epochs: Count
    steps_per_epoch: Count
    people_per_batch: Annotated[int, Meta(ge=2)]
    learning_rate: Positive
    warmup_share: Share
    weight_decay: NonNegative
    temperature: Positive
    threads: Count
    frames_per_s: Positive
    max_crops: Count
    max_gap_s: Positive
    val_gap_s: Positive
    recolour_share: Share
    degrade_share: Share
    stills: str | None
    stills_share: Share
    stills_classes: tuple[str, ...]
    stills_held_out: tuple[str, ...]

    def schedule(self) -> Schedule:
        return Schedule(
            epochs=self.epochs,
            batch_size=self.people_per_batch,
            learning_rate=self.learning_rate,
            warmup_epochs=self.warmup_share * self.epochs,
            warmup_start_rate=0,
            final_rate=0,
            weight_decay=0,
            gradient_limit=None,
            validate_every=1,
            threads=self.threads,
            compile=False,
        )
