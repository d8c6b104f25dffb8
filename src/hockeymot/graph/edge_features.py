"""Edge features beyond the paper's four, chosen by `model.edge_features`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hockeymot.boxes import to_xywh
from hockeymot.detections import Detections
from hockeymot.extensions import find_part


@dataclass(frozen=True)
class EdgeFeature:
    """Numbers that describe a possible link.

    Attributes:
        size: how many for each edge.
        compute: from the E earlier boxes and their E later partners, (E, size) values. Both
            directions of an edge get the same ones. NaN rules the link out.
    """

    size: int
    compute: Callable[[Detections, Detections], np.ndarray]


def _box_geometry(earlier: Detections, later: Detections) -> np.ndarray:
    """The shift in mean box heights and the log ratios of size (Brasó and Leal-Taixé 2020)."""
    before, after = to_xywh(earlier.xyxy), to_xywh(later.xyxy)
    size_before, size_after = before[:, 2:].clip(1), after[:, 2:].clip(1)
    shift = 2 * (after[:, :2] - before[:, :2]) / (size_before[:, 1:] + size_after[:, 1:])
    return np.hstack([shift, np.log(size_before / size_after)])


BOX_GEOMETRY = EdgeFeature(4, _box_geometry)


def find_edge_feature(name: str) -> EdgeFeature:
    return find_part("edge_features", name, {"box_geometry": f"{__name__}:BOX_GEOMETRY"})
