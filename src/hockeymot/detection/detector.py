"""Detectors by name, behind one interface. A warm run of ours on the CPU never imports torch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from hockeymot.checkpoints import Checkpoint, load_checkpoint
from hockeymot.detection.cells import Found, cell_middles, network_input, people_in
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.io.weights import SHIPPED
from hockeymot.runtime import (
    Device,
    Exportable,
    Network,
    load_network,
    resolve_device,
    run_in_torch,
)

if TYPE_CHECKING:
    from hockeymot.detection.network import DetectorNetwork

__all__ = ["CONFIDENT", "Detector", "Found", "load_detector", "load_eager_detector"]

CONFIDENT = 0.5  # the score that best parts people from mistakes
KIND = "detector"  # in a checkpoint's provenance
_HERE = Path(__file__).parent
_NETWORK_CODE = (_HERE / "network.py", _HERE.parent / "backbone.py")


class Detector(Protocol):
    @property
    def identity(self) -> str:
        """A hash of all that decides a box."""

    def detect(self, pictures: Sequence[np.ndarray]) -> list[Found]:
        """The people in (height, width, 3) BGR pictures with square pixels, unsure ones too."""


@dataclass(frozen=True)
class HockeyDetector:
    """Our network with what comes before and after it. `batched` pays on a GPU only."""

    network: Network
    identity: str
    batched: bool = False

    def detect(self, pictures: Sequence[np.ndarray]) -> list[Found]:
        if not self.batched:
            return [self._detect_alike([picture])[0] for picture in pictures]
        runs = groupby(pictures, lambda picture: picture.shape)
        return [found for _, run in runs for found in self._detect_alike(list(run))]

    def _detect_alike(self, pictures: list[np.ndarray]) -> list[Found]:
        inputs = np.stack([network_input(picture) for picture in pictures])
        middles = cell_middles(*inputs.shape[1:3])
        limits = np.tile(pictures[0].shape[1::-1], 2)
        scale = limits / np.tile(inputs.shape[2:0:-1], 2)
        outputs = zip(*self.network({"pictures": inputs}), strict=True)
        people = (people_in(middles, *output) for output in outputs)
        return [found._replace(xyxy=(found.xyxy * scale).clip(0, limits)) for found in people]


def load_detector(name: str = "hockey", device: Device = "auto", threads: int = 1) -> Detector:
    """`name` is "hockey", a file of fine-tuned weights, "fasterrcnn", or a Hugging Face model."""
    where = resolve_device(device)
    if name == "hockey" or name.endswith(".safetensors") or Path(name).expanduser().is_file():
        weights = read_detector_weights(name)
        key = fingerprint(weights.path, *_NETWORK_CODE)
        # Opened at first use, which a run with cached detections never comes to.
        opened = cache(partial(load_network, partial(_exportable, weights), key, where, threads))
        return HockeyDetector(lambda x: opened()(x), _identity(weights), batched=where == "cuda")
    from hockeymot.detection.general import load_general_detector

    return load_general_detector(name, where, threads)


def load_eager_detector(name: str = "hockey", device: Device = "cpu") -> Detector:
    """The same detector in eager PyTorch, as a baseline for speed."""
    weights = read_detector_weights(name)
    module = build_network(weights).eval().to(resolve_device(device))
    return HockeyDetector(partial(run_in_torch, module), _identity(weights))


def read_detector_weights(name: str) -> Checkpoint:
    path = SHIPPED / "detector.safetensors" if name == "hockey" else Path(name).expanduser()
    try:
        return load_checkpoint(path, KIND)
    except InputError as error:
        raise InputError(f"not the weights of a hockeymot detector: {error}") from error


def build_network(weights: Checkpoint) -> DetectorNetwork:
    from hockeymot.detection.network import DetectorNetwork

    network = DetectorNetwork()
    weights.load_into(network)
    return network


def _exportable(weights: Checkpoint) -> Exportable:
    import torch

    example = {"pictures": torch.zeros((2, 64, 96, 3), dtype=torch.uint8)}
    return Exportable(build_network(weights), example, {"pictures": (0, 1, 2)}, half=True)


def _identity(weights: Checkpoint) -> str:
    return fingerprint(weights.path, *_NETWORK_CODE, _HERE / "cells.py", Path(__file__))[:16]
