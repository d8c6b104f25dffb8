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
