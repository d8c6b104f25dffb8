"""`tracker=offline`."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from hockeymot.checkpoints import Checkpoint
from hockeymot.detections import CUES, Cue, Detections
from hockeymot.graph.hypotheses import MOST_ROWS_A_NODE, REPORT, NetworkShape
from hockeymot.runtime import Network
from hockeymot.settings import Share, parse
from hockeymot.trackers.base import DoubtfulLink, Frame, Tracker, tracked
from hockeymot.trackers.learned import load_hypothesis_network
from hockeymot.trackers.offline import finishing, link_features
from hockeymot.trackers.offline.finishing import Candidates
from hockeymot.trackers.offline.linking import Chains, link
from hockeymot.trackers.offline.passes import EARLIER, Window, run_passes
from hockeymot.trackers.offline.windows import Span, windows
from hockeymot.trackers.online import features as online_features
from hockeymot.trackers.online.state import STEADY_JITTER
from hockeymot.trackers.online.tracker import logit

_BEYOND_GAPS_S = 0.5  # a link across the window's edge needs some track on its far side too
_ROWS_AT_ONCE = 512  # through the finisher: its layers then stay in the CPU's cache


@dataclass(frozen=True)
class OfflineSettings:
    """configs/tracker/offline.yaml explains each."""

    window_s: Annotated[float, Meta(ge=1, le=600)] = 60.0
    longest_gap_s: Annotated[float, Meta(ge=0, le=10)] = 3.0
    report_above: Share = 0.5
    filled_above: Share = 0.45
    refine_boxes: bool = True
    review_below: Share = 0.8


@dataclass(frozen=True)
class OfflineModel:
    online: NetworkShape
    linker: NetworkShape
    finisher: NetworkShape
    online_weights: str  # their hash, so that training never resumes on other ones


class OfflineNetworks(NamedTuple):
    online: Network
    linker: Network
    finisher: Network


FEATURES = {
    "online": online_features.FEATURES,
    "linker": link_features.FEATURES,
    "finisher": finishing.FEATURES,
}


def load_offline_networks(checkpoint: Checkpoint) -> OfflineNetworks:
    shapes = parse(OfflineModel, checkpoint.provenance.model, str(checkpoint.path))
    return OfflineNetworks(
        **{
            part: load_hypothesis_network(
                checkpoint, f"network.{part}.", size, getattr(shapes, part)
            )
            for part, size in FEATURES.items()
        }
    )


def judge_boxes(finisher: Network, features: np.ndarray) -> np.ndarray:
    """The finisher's outputs. Its rows have no rivals, so its graph is empty."""
    no_graph = {
        "ends": np.empty((0, 2), np.int64),
        "members": np.empty((0, MOST_ROWS_A_NODE), np.int64),
    }
    parts = np.array_split(features, 1 + len(features) // _ROWS_AT_ONCE)
    return np.concatenate([finisher({"features": part} | no_graph)[0] for part in parts])


class OfflineTracker(Tracker):
    """Works through overlapping windows, and answers for the middle of each."""

    Settings = OfflineSettings

    def __init__(
        self,
        networks: OfflineNetworks,
        settings: OfflineSettings,
        image_size: tuple[int, int],
        cues: Collection[Cue] = CUES,
    ) -> None:
        self._networks, self._settings = networks, settings
        self._image_size, self._cues = image_size, cues
        self._new_ids = count(1)

    def track(self, frames: Iterable[Frame]) -> Iterator[Detections]:
        doubts: list[DoubtfulLink] = []
        self.doubtful_links = doubts
        networks, settings = self._networks, self._settings
        box_ids = np.empty(0, np.int64)  # of the boxes answered for in the last window
        for span in windows(frames, settings.window_s, settings.longest_gap_s + _BEYOND_GAPS_S):
            window = run_passes(span.frames, networks.online, self._image_size, self._cues)
            chains = link(window, networks.linker, settings.longest_gap_s)
            found = finishing.candidates(window, chains.neighbours)
            outputs = judge_boxes(networks.finisher, found.features)
            rows = self._reported(found, outputs, span.answered)

            track_of = np.empty(len(window.frames), np.int64)
            track_of[found.source[found.source >= 0]] = found.track[found.source >= 0]
            known_ids = box_ids[len(box_ids) - window.bounds[span.answered.start] :]
            id_of = self._name_tracks(track_of, known_ids, found.track[rows])
            box_ids = np.concatenate([known_ids, id_of[track_of][len(known_ids) :]])
            doubts += self._doubts(window, chains, id_of[track_of], span)
            box_ids = box_ids[: window.bounds[span.answered.stop]]
            chosen = Candidates(*(column[rows] for column in found))
            yield from self._results(chosen, outputs[rows], id_of[chosen.track], window, span)

    def _reported(self, found: Candidates, outputs: np.ndarray, frames: range) -> np.ndarray:
        """The candidates to report in these frames, by frame."""
        detected, settings = found.source >= 0, self._settings
        least = np.where(detected, logit(settings.report_above), logit(settings.filled_above))
        shown = outputs[:, REPORT] > least
        shown &= np.isin(found.track, found.track[shown & detected])
        rows = np.flatnonzero(shown & (found.frames >= frames.start) & (found.frames < frames.stop))
        return rows[np.argsort(found.frames[rows], kind="stable")]

    def _name_tracks(
        self, track_of: np.ndarray, known_ids: np.ndarray, reported: np.ndarray
    ) -> np.ndarray:
        """Ids by track. A track takes the id that its latest answered box had, if still free."""
        id_of, taken = np.zeros(len(track_of), np.int64), set()
        for row in np.flatnonzero(known_ids)[::-1].tolist():
            if not id_of[track_of[row]] and known_ids[row] not in taken:
                id_of[track_of[row]] = known_ids[row]
                taken.add(known_ids[row])
        for track in reported[np.sort(np.unique(reported, return_index=True)[1])]:
            if not id_of[track]:
                id_of[track] = next(self._new_ids)
        return id_of

    def _results(
        self, found: Candidates, outputs: np.ndarray, ids: np.ndarray, window: Window, span: Span
    ) -> Iterator[Detections]:
        xyxy = finishing.corrected_boxes(found.xyxy, outputs)
        scores = (1 + np.tanh(outputs[:, REPORT].astype(np.float64) / 2)) / 2
        detected = found.source >= 0
        given = [frame.detections for frame in span.frames]
        scores[detected] = np.concatenate([d.scores for d in given])[found.source[detected]]
        # A box that was not corrected goes back bit for bit as it came.
        shaky = window.scenes["jitter"][found.frames] > STEADY_JITTER
        kept = detected & ~(shaky & self._settings.refine_boxes & (xyxy != found.xyxy).any(axis=1))
        xyxy[kept] = np.concatenate([d.xyxy for d in given])[found.source[kept]]
        source = np.where(detected, found.source - window.bounds[found.frames], -1)
        bounds = np.searchsorted(found.frames, [*span.answered, span.answered.stop]).tolist()
        for frame, (a, b) in zip(span.answered, pairwise(bounds), strict=True):
            yield tracked(
                given[frame], source[a:b], xyxy=xyxy[a:b], scores=scores[a:b], track_ids=ids[a:b]
            )

    def _doubts(
        self, window: Window, chains: Chains, ids: np.ndarray, span: Span
    ) -> Iterator[DoubtfulLink]:
        doubtful = (chains.confidence < self._settings.review_below) & (ids > 0)
        doubtful &= chains.neighbours[EARLIER] >= 0
        for row in np.flatnonzero(doubtful):
            frame, rival = int(window.frames[row]), chains.rival[row]
            if frame in span.answered:
                before = window.frames[chains.neighbours[EARLIER, row]]
                yield DoubtfulLink(
                    frame=span.first + frame + 1,
                    time_s=float(window.times_s[frame]),
                    track_id=int(ids[row]),
                    rival_id=int(ids[rival])
                    if rival >= 0 and ids[rival] not in (0, ids[row])
                    else None,
                    gap_s=float(window.times_s[frame] - window.times_s[before]),
                    confidence=float(chains.confidence[row]),
                )
