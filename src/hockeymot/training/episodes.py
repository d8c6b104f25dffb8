"""Training episodes: a stretch of a labelled clip, seen by a random camera and detector."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hockeymot.boxes import areas
from hockeymot.clip import BoxTable, Clip
from hockeymot.data.identities import count_ids
from hockeymot.detections import Cue, Detections
from hockeymot.errors import InputError
from hockeymot.rink.homography import camera_motions, rink_positions
from hockeymot.simulation.broadcast import simulate_clip
from hockeymot.simulation.detector import DetectorErrors, detect, log_uniform, track_noise
from hockeymot.simulation.embeddings import simulate_embeddings
from hockeymot.trackers.base import Frame
from hockeymot.training.objectives import EpisodeMix
from hockeymot.training.truth import label_rows

_FIRST_SIMULATOR_SEED = 1_000_000  # past those of the simulated dataset's splits
_SIMULATED_PLAYS = 150


@dataclass(frozen=True, eq=False)
class Episode:
    clip: Clip
    times_s: np.ndarray
    labels: BoxTable  # the clip's; ids count stays, from 1
    found: BoxTable
    shows: np.ndarray  # each detection's row of `labels`, or -1
    inputs: list[Frame]

    def frames(self) -> Iterator[Frame]:
        return iter(self.inputs)


class Episodes:
    def __init__(self, clips: Sequence[Clip], mix: EpisodeMix, cues: Collection[Cue]) -> None:
        self._clips, self._mix, self._cues = clips, mix, cues
        seconds = np.array([len(clip.labels or ()) / clip.fps for clip in clips])
        self._chances = seconds / seconds.sum()
        self._simulated: dict[int, Clip] = {}

    def draw(self, rng: np.random.Generator) -> Episode:
        for _ in range(1000):
            clip, times_s = _retime(self._pick(rng), self._mix, rng)
            own = clip.detections is not None and rng.random() < self._mix.own_detections_share
            clip = _reframe(clip if own else replace(clip, detections=None), times_s, rng)
            if clip.labels:
                return self._observe(clip, times_s, rng)
        raise InputError("the labelled boxes lie outside the picture; check the clips' image size")

    def _pick(self, rng: np.random.Generator) -> Clip:
        if rng.random() >= self._mix.simulated_share:
            return self._clips[rng.choice(len(self._clips), p=self._chances)]
        seed = _FIRST_SIMULATOR_SEED + int(rng.integers(_SIMULATED_PLAYS))
        if seed not in self._simulated:
            self._simulated[seed] = replace(
                simulate_clip(seed, duration_s=30, fps=60), pictures=None
            )
        return self._simulated[seed]

    def _observe(self, clip: Clip, times_s: np.ndarray, rng: np.random.Generator) -> Episode:
        assert clip.labels is not None
        labels, mix = count_ids(clip.labels, "stay"), self._mix
        if clip.detections is not None:
            found, shows = clip.detections, label_rows(clip.detections, labels, clip.length)
        elif rng.random() < mix.exact_share:
            labels, shows = _steady_boxes(labels, times_s, rng)
            score = 1.0 if rng.random() < 0.6 else rng.uniform(0.4, 1)
            scores = np.full(len(shows), score) - rng.choice([0, 0, 0.1]) * rng.random(len(shows))
            found = BoxTable(labels.frames[shows], Detections(labels.boxes.xyxy[shows], scores))
        else:
            found, shows = detect(labels, times_s, clip.image_size, DetectorErrors.random(rng), rng)

        motions: list[np.ndarray | None] = [None] * clip.length
        if clip.homographies is not None and rng.random() < mix.homography_share:
            homographies = _misregister(clip, times_s, rng)
            if "camera" in self._cues and rng.random() < 0.85:
                motions = camera_motions(homographies)
            if "rink" in self._cues and rng.random() < 0.8:
                found = found.replace(rink_xy=rink_positions(found, homographies))
        per_frame = list(found.by_frame(clip.length))
        if "appearance" in self._cues and rng.random() < mix.appearance_share:
            seen = found.replace(embeddings=simulate_embeddings(labels, found, shows, times_s, rng))
            choices = zip(
                seen.by_frame(clip.length), per_frame, _available(times_s, rng), strict=True
            )
            per_frame = [with_looks if on else without for with_looks, without, on in choices]
        frames = list(map(Frame, per_frame, times_s.tolist(), motions))
        return Episode(replace(clip, labels=labels), times_s, labels, found, shows, frames)


def validation_episodes(
    clips: Sequence[Clip], mix: EpisodeMix, cues: Collection[Cue]
) -> list[Episode]:
    """The same episodes in every run. Labelled boxes alone are too easy to tell networks apart."""
    if not any(clip.labels for clip in clips):
        return []
    episodes, rng = Episodes(clips, replace(mix, simulated_share=0), cues), np.random.default_rng(0)
    drawn = (episodes.draw(rng) for _ in range(mix.validation_episodes))
    return [replace(e, clip=replace(e.clip, name=str(number))) for number, e in enumerate(drawn)]


def _retime(clip: Clip, mix: EpisodeMix, rng: np.random.Generator) -> tuple[Clip, np.ndarray]:
    """Some frames of the clip: at another rate and pace, perhaps uneven, perhaps backwards."""
    stride = max(round(clip.fps / log_uniform(rng, *mix.fps)), 1)
    uneven = rng.choice([0, 0.2, 0.6], p=[0.7, 0.15, 0.15])
    strides = np.rint(stride * np.exp(rng.normal(0, uneven, mix.frames))).clip(1).astype(int)
    # A short clip may start anywhere in its first step, so that every frame gets used.
    start = rng.integers(min(max(clip.length - strides.sum(), stride), clip.length))
    picked = start + np.cumsum(strides) - strides[0]
    picked = picked[picked < clip.length][:: rng.choice([1, -1])]
    times_s = np.abs(picked - picked[0]) / clip.fps / log_uniform(rng, 0.85, 1.25)
    if rng.random() < 0.04:  # a replay in slow motion
        times_s *= log_uniform(rng, 1.5, min(max(clip.fps / stride / mix.fps[0], 1.5), 8))
    if rng.random() < 0.3:  # as when uneven frames come without their timestamps
        times_s = np.linspace(0, times_s[-1], len(times_s))
    renumbered = np.zeros(clip.length + 1, np.int64)
    renumbered[picked + 1] = np.arange(1, len(picked) + 1)

    def kept(table: BoxTable | None) -> BoxTable | None:
        if table is None:
            return None
        table = table[renumbered[table.frames] > 0]
        return BoxTable.sorted(renumbered[table.frames], table.boxes)

    return replace(
        clip,
        length=len(picked),
        labels=kept(clip.labels),
        distractors=None,
        uncounted=None,
        detections=kept(clip.detections),
        homographies=None if clip.homographies is None else clip.homographies[picked],
    ), times_s


def _reframe(clip: Clip, times_s: np.ndarray, rng: np.random.Generator) -> Clip:
    """The clip through a window that may be mirrored, stretched, narrower and moving."""
    size = np.array(clip.image_size)
    window = size / np.exp(rng.uniform(0, [0.4, 0.3]) * (rng.random() < 0.35))
    sway = np.sin(times_s[:, None] * rng.uniform(0.3, 2.5, 2) + rng.uniform(0, 7, 2))
    corner = (size - window) * (1 + sway) / 2
    scale = log_uniform(rng, 0.4, 1.6) * np.exp(rng.normal(0, [0.1, 0]))
    image_size = np.ceil(window * scale)
    maps = np.tile(np.diag([*scale, 1.0]), (clip.length, 1, 1))
    maps[:, :2, 2] = -corner * scale
    if rng.random() < 0.5:
        maps = np.array([[-1, 0, image_size[0]], [0, 1, 0], [0, 0, 1]]) @ maps

    def moved(table: BoxTable | None) -> BoxTable | None:
        if table is None:
            return None
        own = maps[table.frames - 1]
        points = (
            table.boxes.xyxy.reshape(-1, 2, 2) * own[:, None, [0, 1], [0, 1]] + own[:, None, :2, 2]
        )
        whole = np.sort(points, axis=1).reshape(-1, 4)
        xyxy = whole.clip(0, np.tile(image_size, 2))
        return table.replace(xyxy=xyxy)[areas(xyxy) > 0.3 * areas(whole)]

    return replace(
        clip,
        image_size=(int(image_size[0]), int(image_size[1])),
        labels=moved(clip.labels),
        detections=moved(clip.detections),
        homographies=None if clip.homographies is None else clip.homographies @ np.linalg.inv(maps),
    )


def _steady_boxes(
    labels: BoxTable, times_s: np.ndarray, rng: np.random.Generator
) -> tuple[BoxTable, np.ndarray]:
    """Labels for a source without jitter or clutter, and the rows of them that it gives.

    Most are a dataset's own. Others have holes, or come from a source that keeps each box's size.
    """
    rows, kind = np.arange(len(labels)), rng.random()
    memory_s = log_uniform(rng, 0.02, 0.4)
    if kind < 0.66:
        return labels, rows
    if kind < 0.82:
        memory_s = log_uniform(rng, 0.02, 3)
        assert labels.boxes.track_ids is not None
        xyxy, ids = labels.boxes.xyxy, labels.boxes.track_ids
        sums = np.column_stack([np.bincount(ids, side) for side in (xyxy[:, 2:] - xyxy[:, :2]).T])
        half, centre = sums[ids] / np.bincount(ids)[ids, None] / 2, (xyxy[:, :2] + xyxy[:, 2:]) / 2
        labels = labels.replace(xyxy=np.hstack([centre - half, centre + half]))
    absence = track_noise(labels, times_s, 1, memory_s, rng)[:, 0]
    return labels, rows[absence <= np.quantile(absence, 1 - log_uniform(rng, 0.03, 0.3))]


def _misregister(clip: Clip, times_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The clip's homographies as a registration might find them: shaky, and with holes."""
    assert clip.homographies is not None
    error = log_uniform(rng, 1e-4, 1e-2) * rng.standard_normal((clip.length, 2, 3))
    shake = np.tile(np.eye(3), (clip.length, 1, 1))
    shake[:, :2] += error * [0.3, 0.3, clip.image_size[1]]
    return np.where(_available(times_s, rng)[:, None, None], clip.homographies @ shake, np.nan)


def _available(times_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """When a cue is there: mostly always, else on and off in stretches."""
    if rng.random() < 0.7:
        return np.ones(len(times_s), bool)
    stretch = (times_s / log_uniform(rng, 0.03, 3)).astype(int)
    return (rng.random(stretch[-1] + 1) < rng.uniform(0.3, 0.9))[stretch]
