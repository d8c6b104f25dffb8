"""The simulated broadcast as a dataset. Each split has its own range of seeds."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from hockeymot.clip import Clip
from hockeymot.data.identities import Ids, count_ids
from hockeymot.data.mot import MissingSplit
from hockeymot.settings import Fps, Side

_SEEDS_A_SPLIT = 100_000
_SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class SimulatedData:
    """configs/data/sim.yaml explains each."""

    train_clips: Annotated[int, Meta(ge=1, le=_SEEDS_A_SPLIT)]
    val_clips: Annotated[int, Meta(ge=0, le=_SEEDS_A_SPLIT)]
    test_clips: Annotated[int, Meta(ge=1, le=_SEEDS_A_SPLIT)]
    duration_s: Annotated[float, Meta(gt=0, le=3600)]
    fps: Fps
    image_size: tuple[Side, Side]
    errors: Literal["none", "fair", "random"]


def load_sim(data: SimulatedData, split: str, ids: Ids) -> list[Clip]:
    if split not in _SPLITS:
        raise MissingSplit(f"the simulator has no split {split!r}; choose {', '.join(_SPLITS)}")
    first = _SPLITS.index(split) * _SEEDS_A_SPLIT
    return [
        _clip(seed, data, ids) for seed in range(first, first + getattr(data, f"{split}_clips"))
    ]


def _clip(seed: int, data: SimulatedData, ids: Ids) -> Clip:
    from hockeymot.simulation.broadcast import simulate_clip
    from hockeymot.simulation.detector import DetectorErrors, detect

    clip = simulate_clip(seed, duration_s=data.duration_s, fps=data.fps, image_size=data.image_size)
    assert clip.labels is not None
    clip = replace(clip, labels=count_ids(clip.labels, ids))
    if data.errors == "none":
        return clip
    rng = np.random.default_rng(seed)
    errors = DetectorErrors() if data.errors == "fair" else DetectorErrors.random(rng)
    times_s = np.arange(clip.length) / clip.fps
    assert clip.labels is not None
    return replace(clip, detections=detect(clip.labels, times_s, clip.image_size, errors, rng)[0])
