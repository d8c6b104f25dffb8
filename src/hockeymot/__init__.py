"""Track every player in broadcast ice hockey."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hockeymot.appearance.encoder import load_encoder
    from hockeymot.clip import BoxTable, Clip
    from hockeymot.detections import Detections
    from hockeymot.errors import InputError
    from hockeymot.graph.edge_features import EdgeFeature
    from hockeymot.trackers.base import CausalTracker, Frame, Tracker
    from hockeymot.trackers.loading import load_tracker

__all__ = [
    "BoxTable",
    "CausalTracker",
    "Clip",
    "Detections",
    "EdgeFeature",
    "Frame",
    "InputError",
    "Tracker",
    "load_encoder",
    "load_tracker",
]

# Imported on first use, so that `hockeymot --help` loads nothing.
_HOMES = {
    "BoxTable": "clip",
    "CausalTracker": "trackers.base",
    "Clip": "clip",
    "Detections": "detections",
    "EdgeFeature": "graph.edge_features",
    "Frame": "trackers.base",
    "InputError": "errors",
    "Tracker": "trackers.base",
    "load_encoder": "appearance.encoder",
    "load_tracker": "trackers.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hockeymot' has no attribute {name!r}")
    return getattr(import_module(f"hockeymot.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
