"""What the rink network sees in a picture."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hockeymot.checkpoints import load_checkpoint
from hockeymot.files import fingerprint
from hockeymot.rink.curves import INPUT_SIZE, Kind
from hockeymot.runtime import Device, Exportable, Network, load_network

HEAT_STRIDE, ROUGH_STRIDE = 4, 8
_LEAST_HEAT = 0.25
_LEAST_ICE_SHARE = 0.12


class Evidence(NamedTuple):
    """Positions are in the view coordinates of `camera.py`.

    Attributes:
        shape: the picture's height over its width.
        points: (N, 2) on the ridges of the heat maps, with their (N,) `kinds` and `strengths`.
        ice: (M, 2) on the ice, and `ice_m` the network's rough guess at where on it.
    """

    shape: float
    points: np.ndarray
    kinds: np.ndarray
    strengths: np.ndarray
    ice: np.ndarray
    ice_m: np.ndarray


class RinkReader:
    """Runs the network, which is opened on first use."""

    def __init__(self, weights: Path, device: Device) -> None:
        self._checkpoint, self._device = load_checkpoint(weights, "rink"), device
        here = Path(__file__)
        sources = here.with_name("network.py"), here.parents[1] / "backbone.py"
        self.identity = fingerprint(self._checkpoint.fingerprint("network."), *sources)

    def read(self, picture: np.ndarray) -> Evidence | None:
        """None if this BGR picture does not look like a main camera's view of a rink."""
        heat, ice, xy_m = self._network({"pictures": prepare(picture)[None]})
        return gather(heat[0], ice[0], xy_m[0], len(picture) / picture.shape[1])

    @cached_property
    def _network(self) -> Network:
        return load_network(self._build, self.identity, self._device)

    def _build(self) -> Exportable:
        import torch

        from hockeymot.rink.network import RinkNetwork

        self._checkpoint.load_into(network := RinkNetwork())
        example = torch.zeros((1, *INPUT_SIZE[::-1], 3), dtype=torch.uint8)
        return Exportable(network, {"pictures": example}, {}, half=True)


def gather(heat: np.ndarray, ice: np.ndarray, xy_m: np.ndarray, shape: float) -> Evidence | None:
    """From what `RinkNetwork` gives for one picture."""
    kinds, cells, strengths = _ridges(1 / (1 + np.exp(-heat.clip(-30))))
    rows, columns = 3 * np.argwhere(ice[1::3, 1::3] > 0).T + 1
    if (ice > 0).mean() < _LEAST_ICE_SHARE or not len(rows) or not len(kinds):
        return None

    def in_view(cells: np.ndarray, stride: int) -> np.ndarray:
        return ((cells + 0.5) * stride / INPUT_SIZE - 0.5) * (1, shape)

    on_ice = in_view(np.column_stack([columns, rows]), ROUGH_STRIDE)
    points = in_view(cells, HEAT_STRIDE)
    return Evidence(shape, points, kinds, strengths, on_ice, xy_m[:, rows, columns].T)


def _ridges(heat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Kinds, (N, 2) places to a fraction of a cell, and heats: one for each spot, and about one for
    every other cell along each curve."""
    kind, y, x = np.nonzero(heat[:, 1:-1, 1:-1] > _LEAST_HEAT)
    y, x = y + 1, x + 1
    middle = heat[kind, y, x][:, None]
    before = np.column_stack([heat[kind, y, x - 1], heat[kind, y - 1, x]])
    after = np.column_stack([heat[kind, y, x + 1], heat[kind, y + 1, x]])
    bends, is_peak = 2 * middle - before - after, (middle > before) & (middle >= after)
    is_spot = kind >= Kind.END_SPOT
    is_level = bends[:, 1] > bends[:, 0]
    across = np.column_stack([~is_level, is_level]) | is_spot[:, None]
    kept = (is_peak | ~across).all(axis=1) & (is_spot | (np.where(is_level, x, y) % 2 == 0))
    cells = np.column_stack([x, y]) + across * (after - before) / (2 * bends.clip(1e-6))
    return kind[kept], cells[kept], middle[kept, 0]


def prepare(picture: np.ndarray) -> np.ndarray:
    """A BGR picture as the network takes it: RGB, the ice made white, and faint lines bolder."""
    small = cv2.resize(picture, INPUT_SIZE, interpolation=cv2.INTER_AREA)
    small = cv2.transform(small, np.diag(215 / ice_colour(small))[::-1])
    detail = cv2.subtract(small, cv2.blur(small, (7, 7)), dtype=cv2.CV_16S)
    return cv2.add(small, 3 * detail.clip(-12, 12), dtype=cv2.CV_8U)


def ice_colour(picture: np.ndarray) -> np.ndarray:
    """(3,) the mean of the picture's bright parts, but for its very brightest."""
    pixels = picture[::8, ::8].reshape(-1, 3)
    order = np.argsort(pixels.sum(axis=1))
    return pixels[order[int(0.7 * len(order)) : int(0.9 * len(order))]].mean(axis=0).clip(60)
