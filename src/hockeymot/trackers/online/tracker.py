"""`tracker=online`."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from hockeymot.checkpoints import Checkpoint
from hockeymot.detections import CUES, Cue, Detections
from hockeymot.graph.hypotheses import OUTPUTS, Hypotheses, NetworkShape
from hockeymot.runtime import Network
from hockeymot.settings import Share, parse
from hockeymot.trackers.base import CausalTracker, camera_matrix, tracked
from hockeymot.trackers.learned import load_hypothesis_network
from hockeymot.trackers.online.features import FEATURES
from hockeymot.trackers.online.state import SCENE, TRACK
from hockeymot.trackers.online.step import commit, propose

# Read-only, like the arrays that they stand in for, so that Numba compiles each step once.
_NOTHING = Detections([], embeddings=[], rink_xy=[])
_NO_OUTPUTS = np.empty((0, OUTPUTS), np.float32)


@dataclass(frozen=True)
class OnlineSettings:
    """configs/tracker/online.yaml explains each."""

    keep_lost_s: Annotated[float, Meta(ge=0, le=10)] = 2.0
    report_above: Share = 0.5
    hidden_above: Share = 0.55
    refine_boxes: bool = True


class Decision(NamedTuple):
    """All that went into one frame's answer, for training and for the offline tracker."""

    graph: Hypotheses
    outputs: np.ndarray
    chosen: np.ndarray  # (nodes,) rows
    probability: np.ndarray  # (nodes,)
    tracks: np.ndarray  # as they were before this frame's detections
    expected: np.ndarray  # (tracks, 4)
    facts: np.ndarray  # (detections,)
    scene: np.ndarray  # (1,), changed in place by the next frame


def logit(probability: float) -> float:
    return math.log((probability + 1e-300) / (1 - probability + 1e-300))


def load_online_network(checkpoint: Checkpoint) -> Network:
    shape = parse(NetworkShape, checkpoint.provenance.model, str(checkpoint.path))
    return load_hypothesis_network(checkpoint, "network.", FEATURES, shape)


class OnlineTracker(CausalTracker):
    Settings = OnlineSettings

    def __init__(
        self,
        network: Network,
        settings: OnlineSettings,
        image_size: tuple[int, int],
        cues: Collection[Cue] = CUES,
    ) -> None:
        self._network = network
        self._image_size = image_size
        self._keep_lost_s = float(settings.keep_lost_s)
        self._reporting = (
            logit(settings.report_above),
            logit(settings.hidden_above),
            settings.refine_boxes,
        )
        self._use_appearance, self._use_camera, self._use_rink = (cue in cues for cue in CUES)
        self._scene = np.zeros(1, SCENE)
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._tracks = np.zeros(0, TRACK)
        self._looks = np.zeros((0, 0), np.float32)
        last_id = self._scene["last_id"]
        self._scene = np.zeros(1, SCENE)
        self._scene["picture"], self._scene["last_id"] = self._image_size, last_id

    def update(
        self, detections: Detections, time_s: float, camera_motion: np.ndarray | None = None
    ) -> Detections:
        boxes, scores, ids, sources = self.decide(detections, time_s, camera_motion)
        return tracked(detections, sources, xyxy=boxes, scores=scores, track_ids=ids)

    def decide(
        self,
        detections: Detections,
        time_s: float,
        camera_motion: np.ndarray | None,
        witness: Callable[[Decision], None] | None = None,
    ) -> tuple[np.ndarray, ...]:
        """One step. Returns the reported boxes' corners, scores, ids and source rows."""
        motion = camera_matrix(camera_motion if self._use_camera else None)
        step_s = self._advance(detections, time_s)
        xyxy, scores = detections.xyxy, detections.scores
        embeddings, rink_xy = detections.embeddings, detections.rink_xy
        if embeddings is None or not self._use_appearance or not len(xyxy):
            embeddings = _NOTHING.embeddings
        if rink_xy is None or not self._use_rink:
            rink_xy = _NOTHING.rink_xy
        assert embeddings is not None and rink_xy is not None

        tracks, looks, facts, features, ends, members, expected = propose(
            self._tracks,
            self._looks,
            self._scene,
            xyxy,
            scores,
            embeddings,
            rink_xy,
            motion,
            step_s,
            self._keep_lost_s,
        )
        outputs = _NO_OUTPUTS
        if len(features):
            outputs = self._network({"features": features, "ends": ends, "members": members})[0]
        self._tracks, self._looks, chosen, probability, boxes, box_scores, ids, sources = commit(
            tracks,
            looks,
            self._scene,
            facts,
            xyxy,
            scores,
            embeddings,
            rink_xy,
            expected,
            ends,
            members,
            outputs,
            *self._reporting,
        )
        if witness:
            graph = Hypotheses(features, ends, members)
            witness(
                Decision(graph, outputs, chosen, probability, tracks, expected, facts, self._scene)
            )
        return boxes, box_scores, ids, sources
