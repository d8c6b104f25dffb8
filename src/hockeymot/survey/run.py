"""The one pass over a source's pixels: cuts, people, camera motion, looks and the rink."""

from __future__ import annotations

import logging
import math
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hockeymot.appearance.colours import kit_colours
from hockeymot.appearance.selective import SelectiveEncoder
from hockeymot.boxes import mapped
from hockeymot.clip import BoxTable
from hockeymot.detection.detector import CONFIDENT, Detector, Found
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.footage.camera_motion import CameraMotion
from hockeymot.footage.cuts import mark_shots, run_up_start_s
from hockeymot.footage.frames import Footage, SourceFrame
from hockeymot.footage.framing import Framing, find_framing
from hockeymot.footage.ice import ice_mask
from hockeymot.progress import progress_bar
from hockeymot.rink.markings import Rink
from hockeymot.rink.registration import WEIGHTS, Registrar
from hockeymot.runtime import Device, resolve_device
from hockeymot.survey.ahead import ahead
from hockeymot.survey.play import LEAST_ICE_SHARE, near_ice
from hockeymot.survey.record import Record, Shot, Sighting, open_record
from hockeymot.survey.sampling import Sample, sample

if TYPE_CHECKING:
    from hockeymot.appearance.encoder import Encoder

log = logging.getLogger(__name__)

_BATCH = {"cpu": 1, "cuda": 16}
_BETWEEN_GIVEN_BOXES_S = 0.5  # a file's own frames set the pace, unless they are further apart
_PIECE_S = 60.0  # a longer shot is recorded in pieces, so that a stopped run loses no more
_NOBODY = Found(np.empty((0, 4)), np.empty(0), None)
_PACKAGE = Path(__file__).parents[1]
_CODE = ("survey", "footage", "appearance")  # beyond what the models' identities cover


@dataclass(frozen=True, eq=False)
class Brief:
    """What to look for in one source.

    Attributes:
        people: a detector, or the user's boxes in source pixels.
        rink: the one to register the frames to; None for no registration.
        anchors: for some frames, the user's homography from source pixels.
        step_s: between analysed frames.
    """

    people: Detector | BoxTable
    encoder: Encoder | None
    rink: Rink | None
    step_s: float
    start_s: float = 0.0
    end_s: float = math.inf
    anchors: Mapping[int, np.ndarray] = field(default_factory=dict)
    device: Device = "auto"
    rink_weights: Path | None = None

    def given_fingerprint(self) -> str:
        """Of the detector or the boxes, and the landmarks."""
        people, frames = self.people, sorted(self.anchors)
        found: tuple[str | np.ndarray, ...] = (
            (people.frames, people.boxes.xyxy, people.boxes.scores)
            if isinstance(people, BoxTable)
            else (people.identity,)
        )
        return fingerprint(*found, repr(frames), *(self.anchors[frame] for frame in frames))


class Survey(NamedTuple):
    """`damage` says why it stopped before the end of its footage, if it did."""

    record: Record
    framing: Framing
    damage: str | None


class _Seen(NamedTuple):
    sample: Sample
    picture: np.ndarray
    ice: np.ndarray | None  # None if there is too little for play
    found: Found = _NOBODY

    @property
    def may_be_play(self) -> bool:
        return self.ice is not None and self.sample.shot > 0


def survey(footage: Footage, brief: Brief) -> Survey:
    """Analyse whatever part of the footage the cache does not hold yet."""
    framing = find_framing(footage)
    weights = brief.rink_weights or WEIGHTS
    registrar = Registrar(brief.rink, brief.device, weights) if brief.rink else None
    damage = None
    with open_record(_key(footage, brief, registrar)) as record:
        if not record.finished:
            record.drop_the_rest()
            _Run(footage, framing, brief, registrar, record).complete()
            if not (damage := footage.damage):  # else the next run tries again: it may have passed
                record.finish()
    seen = Survey(record, framing, damage)
    _check_frames(footage, brief, seen)
    return seen


def _check_frames(footage: Footage, brief: Brief, seen: Survey) -> None:
    """How many frames a source has is known only once it has been read."""
    record = seen.record
    if not record.shots:
        cause = seen.damage or f"it is {footage.duration_s:.1f} s long; check start= and end="
        raise InputError(f"{footage.name}: no frame to work on: {cause}")
    frames = range(record.shots[0].first_frame, record.shots[-1].last_frame + 1)
    has = f"{footage.name} has frames {frames[0]} to {frames[-1]} here"
    if brief.anchors and not any(frame in frames for frame in brief.anchors):
        raise InputError(f"{has}, but the landmarks are for frame {min(brief.anchors)}")
    boxed = brief.people.frames if isinstance(brief.people, BoxTable) else ()
    furthest = max([*brief.anchors, *boxed[-1:]], default=0)
    if brief.end_s == math.inf and not seen.damage and furthest >= frames.stop:
        raise InputError(f"{has}, but the boxes or landmarks given reach frame {furthest}")


def _key(footage: Footage, brief: Brief, registrar: Registrar | None) -> str:
    return fingerprint(
        footage.fingerprint(),
        repr((brief.step_s, brief.start_s, brief.end_s)),
        brief.given_fingerprint(),
        *(model.identity if model else "" for model in (brief.encoder, registrar)),
        *(path for folder in _CODE for path in sorted((_PACKAGE / folder).glob("*.py"))),
    )


class _Run:
    """Three stages, each in a thread of its own: reading, detecting, and the rest."""

    def __init__(
        self,
        footage: Footage,
        framing: Framing,
        brief: Brief,
        registrar: Registrar | None,
        record: Record,
    ) -> None:
        self._footage, self._framing, self._brief = footage, framing, brief
        self._registrar, self._record = registrar, record
        self._camera = CameraMotion()
        self._camera.graphics = record.graphics
        self._encoder = SelectiveEncoder(brief.encoder) if brief.encoder else None
        self._seconds: defaultdict[str, float] = defaultdict(float)

    def complete(self) -> None:
        brief, footage = self._brief, self._footage
        batch = _BATCH[resolve_device(brief.device)]
        seen = ahead(self._detect(ahead(self._read(), 2 * batch), batch), 4 * batch)
        total_s = max(min(brief.end_s, footage.duration_s) - brief.start_s, 0)
        done_s = self._record.shots[-1].times_s[-1] - brief.start_s if self._record.shots else 0
        layout = "{l_bar}{bar}| {n:.0f}/{total:.0f} s of video, {remaining} left"
        seconds = range(math.ceil(total_s) or 1)
        bar = progress_bar(seconds, footage.name, "s", initial=done_s, bar_format=layout)
        with closing(seen), bar:
            if self._record.goes_on and (seam := next(seen, None)):
                self._take_up(seam)
            times_s: list[float] = []
            notes: list[tuple[int, int, float]] = []
            for one in seen:
                times_s += one.sample.times_s
                notes.append((len(times_s) - 1, *self._describe(one)))
                # Landmarks are carried through the whole of their shot.
                is_long = times_s[-1] - times_s[0] >= _PIECE_S and not brief.anchors
                if one.sample.last or is_long:
                    self._close_piece(one.sample, np.array(times_s), np.array(notes))
                    times_s, notes = [], []
                bar.update(min(one.sample.frame.time_s - brief.start_s, total_s) - bar.n)
        spent = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in self._seconds.items())
        log.info("%s: CPU seconds: %s.", footage.name, spent)

    def _read(self) -> Iterator[_Seen]:
        brief, step_s = self._brief, self._brief.step_s
        wanted = set(brief.anchors)
        if isinstance(brief.people, BoxTable):
            wanted, step_s = wanted | set(brief.people.frames.tolist()), _BETWEEN_GIVEN_BOXES_S
        samples = sample(self._remaining_frames(), step_s, wanted)
        while True:
            with self._timed("decoding and cuts"):
                if (chosen := next(samples, None)) is None:
                    return
                picture = self._framing.picture(chosen.frame)
                ice = ice_mask(picture)
            yield _Seen(chosen, picture, ice if ice.mean() >= LEAST_ICE_SHARE else None)

    def _remaining_frames(self) -> Iterator[tuple[SourceFrame, int]]:
        """Each frame after those recorded, with its shot's number.

        A shot that goes on starts with its last recorded frame again.
        """
        brief, shots, goes_on = self._brief, self._record.shots, self._record.goes_on
        done_s = shots[-1].times_s[-1] if shots else -math.inf
        number, previous = max((shot.number for shot in shots), default=0), None
        number -= goes_on and shots[-1].number > 0
        start_s = max(brief.start_s, run_up_start_s(done_s)) if shots else brief.start_s
        for frame, shot in mark_shots(self._footage.frames(start_s, brief.end_s)):
            if frame.time_s > done_s or (goes_on and frame.time_s == done_s):
                number, previous = number + (shot not in (0, previous)), shot
                yield frame, number if shot else 0

    def _detect(self, stream: Iterable[_Seen], batch: int) -> Iterator[_Seen]:
        people, stream = self._brief.people, iter(stream)
        while group := list(islice(stream, batch)):
            with self._timed("detection"):
                if isinstance(people, BoxTable):
                    found = {i: self._given(people, s.sample.frame) for i, s in enumerate(group)}
                else:
                    icy = [i for i, s in enumerate(group) if s.may_be_play]
                    results = people.detect([group[i].picture for i in icy]) if icy else []
                    found = dict(zip(icy, results, strict=True))
            yield from (s._replace(found=found.get(i, _NOBODY)) for i, s in enumerate(group))

    def _given(self, table: BoxTable, frame: SourceFrame) -> Found:
        boxes = table.within(range(frame.number, frame.number + 1)).boxes
        return Found(mapped(boxes.xyxy, np.linalg.inv(self._framing.to_source)), boxes.scores, None)

    def _take_up(self, seam: _Seen) -> None:
        """Show the camera's estimator the last recorded frame, as an unbroken run would have."""
        (last,) = deque(self._record.sightings(-1), maxlen=1)
        self._camera.update(seam.picture, last.xyxy[last.scores >= CONFIDENT])

    def _describe(self, seen: _Seen) -> tuple[int, float]:
        """Record one frame. Returns how many players it surely has, and the tallest one's share."""
        picture, frame, (xyxy, scores, shares) = seen.picture, seen.sample.frame, seen.found
        if shares is None:
            shares = np.full((len(xyxy), 3), np.nan)
        if seen.ice is not None and len(xyxy):
            on_ice = near_ice(xyxy, seen.ice, self._framing.size)
            xyxy, scores, shares = xyxy[on_ice], scores[on_ice], shares[on_ice]
        sure = xyxy[scores >= CONFIDENT]
        with self._timed("camera motion"):
            motion = self._camera.update(picture, sure)
        with self._timed("appearance"):
            colours, looks = kit_colours(picture, xyxy), np.empty((len(xyxy), 0))
            if self._encoder:
                looks = self._encoder.embed(picture, xyxy, frame.time_s, motion)
        if self._registrar:
            anchor = self._brief.anchors.get(frame.number)
            anchor = None if anchor is None else anchor @ self._framing.to_source
            with self._timed("registration"):
                self._registrar.add(picture, frame.time_s, motion, sure, anchor, seen.may_be_play)
        moved = np.full((3, 3), np.nan) if motion is None else motion
        self._record.add_sighting(
            Sighting(moved, xyxy, scores, shares, colours, looks.astype(np.float16))
        )
        return len(sure), (sure[:, 3] - sure[:, 1]).max(initial=0) / len(picture)

    def _close_piece(self, last: Sample, times_s: np.ndarray, notes: np.ndarray) -> None:
        analysed, players, tallest = notes.T
        homographies, confidence = np.full((len(notes), 3, 3), np.nan), np.zeros(len(notes))
        if self._registrar:
            with self._timed("registration"):
                solved = self._registrar.finish_shot()
            if last.shot:
                homographies, confidence = solved
        frames = last.shot, last.frame.number - len(times_s) + 1, times_s, analysed.astype(np.int64)
        piece = Shot(*frames, homographies, confidence, players, tallest)
        self._record.add_shot(piece, not last.last, self._camera.graphics)
        if last.last:
            self._camera.reset()
        if self._encoder:
            self._encoder.reset()

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        started_s = time.thread_time()
        yield
        self._seconds[stage] += time.thread_time() - started_s
