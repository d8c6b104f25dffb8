"""What each tracker is trained on. The files in configs/objective/ explain each setting."""

from dataclasses import dataclass
from typing import Literal

from hockeymot.settings import Count, Fps, NonNegative, Share


@dataclass(frozen=True)
class PaperObjective:
    focal_alpha: Share
    focal_gamma: NonNegative
    supervised_steps: Literal["all", "last"]
    pairs_per_epoch: Count | None


@dataclass(frozen=True)
class EpisodeMix:
    frames: Count
    fps: tuple[Fps, Fps]
    exact_share: Share
    own_detections_share: Share
    simulated_share: Share
    appearance_share: Share
    homography_share: Share
    validation_episodes: Count


@dataclass(frozen=True)
class OnlineObjective:
    episodes_per_epoch: Count
    passes: Count
    mix: EpisodeMix


@dataclass(frozen=True)
class OfflineObjective(OnlineObjective):
    episode_pool: Count
