"""What videos, picture folders and stills all offer: a stream of timed frames."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np


class SourceFrame(NamedTuple):
    """One decoded frame. Its pixels are converted only when asked for.

    Attributes:
        number: its place in the whole source, from 1.
        time_s: when it is shown, from the source's first frame; always ascending.
        picture: gives (height, width, 3) BGR source pixels: upright and deinterlaced, with any
            letterbox.
        thumbnail: gives the same at this (width, height), far more cheaply.
    """

    number: int
    time_s: float
    picture: Callable[[], np.ndarray]
    thumbnail: Callable[[tuple[int, int]], np.ndarray]


class Footage(Protocol):
    """A source of frames.

    Attributes:
        image_size: (width, height) of its pictures.
        pixel_aspect: a pixel's width over its height.
        fps: the mean frame rate.
        duration_s: what the source claims; for progress bars.
        damage: once `frames` has ended early at damage, a sentence that says where and why.
    """

    name: str
    image_size: tuple[int, int]
    pixel_aspect: float
    fps: float
    duration_s: float
    damage: str | None

    def frames(self, start_s: float = 0.0, end_s: float = math.inf) -> Iterator[SourceFrame]:
        """Every frame with `start_s <= time_s < end_s`, in order."""

    def glimpses(self, count: int) -> Iterator[np.ndarray]:
        """Up to `count` pictures from all over the source, quickly."""

    def fingerprint(self) -> str:
        """A hash that changes with the content, and is quick even for a whole game."""
