"""The online tracker run forwards and backwards over a window, and what it made of each box."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from hockeymot.compiled import compiled
from hockeymot.detections import Cue
from hockeymot.graph.hypotheses import REPORT
from hockeymot.runtime import Network
from hockeymot.trackers.base import Frame, camera_matrix
from hockeymot.trackers.online import state
from hockeymot.trackers.online.state import BOX_FACTS, SCENE
from hockeymot.trackers.online.tracker import Decision, OnlineSettings, OnlineTracker

# The two ways along a track. They also name the passes: the forward one links each box to an
# earlier box, and the backward one to a later.
EARLIER, LATER = range(2)


class Window(NamedTuple):
    """F frames with N boxes in all. An axis of 2 is (EARLIER, LATER)."""

    times_s: np.ndarray  # (F,)
    scenes: np.ndarray  # (F,) from the pass that had seen more by then
    camera: np.ndarray  # (F, 2) its path, in pixels; a box less this stands still on the ice
    bounds: np.ndarray  # (F + 1,) each frame's rows
    frames: np.ndarray  # (N,) counted from 0
    facts: np.ndarray  # (N,)
    embeddings: np.ndarray  # (N, D); 0 where a frame has none
    rink_xy: np.ndarray  # (N, 2); NaN where unknown
    linked: np.ndarray  # (2, N) the box that a pass joined this one to, or -1
    sureness: np.ndarray  # (2, N) how likely it thought that, or that the box is new
    report: np.ndarray  # (2, N) its logit for the box being a player's


def run_passes(
    frames: Sequence[Frame], network: Network, image_size: tuple[int, int], cues: Collection[Cue]
) -> Window:
    counts = np.array([len(frame.detections) for frame in frames])
    bounds, total = np.r_[0, np.cumsum(counts)], counts.sum()
    of_row = np.repeat(np.arange(len(frames)), counts)
    scenes, facts = np.zeros((2, len(frames)), SCENE), np.zeros(total, BOX_FACTS)
    linked, sureness, report = np.full((2, total), -1), np.zeros((2, total)), np.zeros((2, total))

    # Going back, the move into a frame is the inverse of the move out of it.
    motions = [frame.camera_motion if "camera" in cues else None for frame in frames]
    undone = [None if m is None else np.linalg.pinv(camera_matrix(m)) for m in motions[1:]] + [None]
    forwards = [(f.detections, f.time_s, m) for f, m in zip(frames, motions, strict=True)]
    backwards = [(f.detections, -f.time_s, m) for f, m in zip(frames, undone, strict=True)][::-1]
    orders = (np.arange(total), np.argsort(-of_row, kind="stable"))
    for way, steps in ((EARLIER, forwards), (LATER, backwards)):
        notes = (orders[way], linked[way], sureness[way], report[way], facts, scenes[way])
        tracker = OnlineTracker(network, OnlineSettings(), image_size, cues)
        for number, step in enumerate(steps):
            frame = number if way == EARLIER else len(steps) - 1 - number
            tracker.decide(*step, witness=partial(_witness, notes, frame))

    shifts = (scenes["shift"][EARLIER, 1:] - scenes["shift"][LATER, :-1]) / 2
    informed = scenes["weights"][..., state.MISSED].argmax(axis=0)
    return Window(
        np.array([frame.time_s for frame in frames], np.float64),
        scenes[informed, np.arange(len(frames))],
        np.vstack([np.zeros((1, 2)), np.cumsum(shifts, axis=0)]),
        bounds,
        of_row,
        facts,
        _gather(frames if "appearance" in cues else (), "embeddings", bounds, np.float32(0), 0),
        _gather(frames if "rink" in cues else (), "rink_xy", bounds, np.float64("nan"), 2),
        linked,
        sureness,
        report,
    )


def _gather(
    frames: Sequence[Frame], cue: str, bounds: np.ndarray, unknown: np.generic, size: int
) -> np.ndarray:
    given = {
        n: x
        for n, f in enumerate(frames)
        if (x := getattr(f.detections, cue)) is not None and len(x)
    }
    size = next((rows.shape[1] for rows in given.values()), size)
    values = np.full((bounds[-1], size), unknown)
    for number, rows in given.items():
        values[bounds[number] : bounds[number + 1]] = rows
    return values


def _witness(notes: tuple[np.ndarray, ...], frame: int, made: Decision) -> None:
    _note_frame(
        notes,
        frame,
        made.graph.ends,
        made.outputs,
        made.chosen,
        made.probability,
        made.tracks,
        made.facts,
        made.scene,
    )


@compiled
def _note_frame(
    notes: tuple[np.ndarray, ...],
    frame: int,
    ends: np.ndarray,
    outputs: np.ndarray,
    chosen: np.ndarray,
    probability: np.ndarray,
    tracks: np.ndarray,
    facts: np.ndarray,
    scene: np.ndarray,
) -> None:
    # `rows` turns the pass's count of detections into the window's rows.
    rows, linked, sureness, report, all_facts, scenes = notes
    scenes[frame] = scene[0]
    first = scene[0].detections - len(facts)
    for j in range(len(facts)):
        row, node = rows[first + j], len(tracks) + j
        track = ends[chosen[node], 0]
        if track != node:
            linked[row] = rows[tracks[track].last_detection]
        sureness[row] = min(probability[node], probability[track])
        report[row] = outputs[chosen[node], REPORT]
        all_facts[row] = facts[j]
        all_facts[row].neighbour = rows[first + facts[j].neighbour]
