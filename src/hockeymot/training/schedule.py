"""How long and how fast to train."""

import math
from dataclasses import dataclass

from hockeymot.settings import Count, NonNegative, Positive


@dataclass(frozen=True)
class Schedule:
    """configs/train/paper.yaml explains each."""

    epochs: Count
    batch_size: Count
    learning_rate: Positive
    warmup_epochs: NonNegative
    warmup_start_rate: NonNegative
    final_rate: NonNegative
    weight_decay: NonNegative
    gradient_limit: Positive | None
    validate_every: Count
    threads: Count
    compile: bool

    def rate_at(self, epoch: float) -> float:
        """A straight warm-up, then a cosine. A run too short for the warm-up gives it a third."""
        warmup = self.warmup_epochs if self.warmup_epochs < self.epochs else self.epochs / 3
        if epoch < warmup:
            rise = self.learning_rate - self.warmup_start_rate
            return self.warmup_start_rate + rise * epoch / warmup
        left = (1 + math.cos(math.pi * (epoch - warmup) / (self.epochs - warmup))) / 2
        return self.final_rate + (self.learning_rate - self.final_rate) * left


@dataclass(frozen=True)
class ShortSchedule:
    """What a user chooses for a network that trains on an endless supply of random pictures."""

    epochs: Count
    steps_per_epoch: Count
    batch_size: Count
    learning_rate: Positive
    threads: Count

    def schedule(self, validate_every: int = 1) -> Schedule:
        return Schedule(
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            warmup_epochs=0.02 * self.epochs,
            warmup_start_rate=0,
            final_rate=0.01 * self.learning_rate,
            weight_decay=1e-5,
            gradient_limit=10,
            validate_every=validate_every,
            threads=self.threads,
            compile=False,
        )
