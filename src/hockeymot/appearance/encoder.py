"""Boxes in a picture to appearance vectors."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hockeymot.appearance import colours
from hockeymot.appearance.crops import PREPROCESSING, cut_crops
from hockeymot.appearance.weights import OSNetWeights, load_osnet_weights
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.runtime import Device, Exportable, Network, load_network, resolve_device

# A CPU is fastest while a batch's activations stay in its caches.
_BATCH_PIXELS = {"cpu": 2 * 256 * 128, "cuda": 64 * 256 * 128}


class Encoder(ABC):
    """Cuts boxes out of a picture, and turns the crops into unit vectors.

    Attributes:
        identity: a hash of the weights and the preprocessing. Vectors can be compared only if
            their encoders' identities are equal.
        size: the length of a vector.
        crop_size: (height, width) in pixels that a box is stretched to.
        batch_size: the most crops worth embedding at once.
    """

    identity: str
    size: int
    crop_size: tuple[int, int]
    batch_size: int

    def embed(self, picture_bgr: np.ndarray, xyxy: ArrayLike) -> np.ndarray:
        """(N, size) float32 unit vectors for (N, 4) boxes in an (H, W, 3) uint8 picture."""
        if picture_bgr.dtype != np.uint8 or picture_bgr.shape[2:] != (3,) or not picture_bgr.size:
            raise InputError(
                "a picture must be uint8 of shape (height, width, 3), "
                f"not {picture_bgr.dtype} of shape {picture_bgr.shape}"
            )
        return self.embed_crops(self.cut(picture_bgr, Detections(xyxy).xyxy))

    def cut(self, picture_bgr: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
        """(N, *crop_size, 3) uint8 BGR crops."""
        return cut_crops(picture_bgr, xyxy, self.crop_size)

    @abstractmethod
    def embed_crops(self, crops: np.ndarray) -> np.ndarray:
        """(N, size) float32 unit vectors for what `cut` gives."""


class ColourEncoder(Encoder):
    """The kit's colours, with no network. A cosine is the histograms' Bhattacharyya coefficient."""

    size, crop_size, batch_size = colours.SIZE, colours.CROP_SIZE, 256

    def __init__(self) -> None:
        self.identity = fingerprint(PREPROCESSING, colours.DEFINITION)[:16]

    def cut(self, picture_bgr: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
        return colours.balanced_crops(picture_bgr, xyxy)

    def embed_crops(self, crops: np.ndarray) -> np.ndarray:
        shares = colours.histograms(crops)
        return np.sqrt(shares / shares.sum(axis=1, keepdims=True))


class OSNetEncoder(Encoder):
    """An OSNet, which is opened when it is first needed."""

    size = 512

    def __init__(self, weights: OSNetWeights, device: Device, batch_size: int | None) -> None:
        if batch_size is not None and batch_size < 1:
            raise InputError(f"batch_size={batch_size}: must be at least 1")
        self.identity = weights.identity()
        self.crop_size = weights.crop_size
        self._weights = weights
        self._device = resolve_device(device)
        fitting = _BATCH_PIXELS[self._device] // math.prod(self.crop_size)
        self.batch_size = batch_size or max(1, fitting)

    def embed_crops(self, crops: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(crops), self.size), np.float32)
        for start in range(0, len(crops), self.batch_size):
            rows = slice(start, start + self.batch_size)
            vectors[rows] = self._network({"crops": crops[rows]})[0]
        return vectors

    @cached_property
    def _network(self) -> Network:
        key = fingerprint(self.identity, Path(__file__).with_name("osnet.py"))
        return load_network(self._build, key, self._device)

    def _build(self) -> Exportable:
        import torch

        from hockeymot.appearance.osnet import Embedder

        embedder = Embedder.from_tensors(self._weights.tensors, self._weights.source)
        example = torch.zeros((2, *self.crop_size, 3), dtype=torch.uint8)
        return Exportable(embedder, {"crops": example}, {"crops": (0,)}, half=True)


def load_encoder(
    weights: str = "shipped", device: Device = "auto", batch_size: int | None = None
) -> Encoder:
    """The encoder with these weights.

    Args:
        weights: "shipped"; "colour"; a .safetensors, .pth or .pth.tar file; "hub:FILE" for a file
            of huggingface.co/kaiyangzhou/osnet; or "paper" for its ImageNet-trained x1.0.
        batch_size: the most crops in one run of the network; None suits the device and crop size.
    """
    if weights == "colour":
        return ColourEncoder()
    return OSNetEncoder(load_osnet_weights(weights), device, batch_size)
