"""Tracking footage from its pixels, from start to finish."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hockeymot.clip import BoxTable
from hockeymot.cues import missing_rink
from hockeymot.detection.detector import CONFIDENT
from hockeymot.errors import InputError
from hockeymot.footage.frames import Footage
from hockeymot.io.homographies import read_homographies
from hockeymot.pipeline import Outcome, Setup, set_up
from hockeymot.results.tracked import Timeline
from hockeymot.rink.markings import Rink
from hockeymot.survey.play import shows_play, within_boards
from hockeymot.survey.results import analysed_frames, detection_blocks, timeline_of
from hockeymot.survey.run import Brief, Survey, survey
from hockeymot.survey.tracking import track_survey

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FootageJob:
    """`setup` counts on every cue. `homographies` is a file that takes registration's place."""

    footage: Footage
    brief: Brief
    setup: Setup
    rink: Rink
    homographies: Path | None = None

    def run(self) -> Outcome:
        name, request = self.footage.name, self.setup.request
        seen = survey(self.footage, self.brief)
        timeline, in_play = self._timeline(seen), self._in_play(seen)
        assert timeline.homographies is not None
        rows = timeline.rows(analysed_frames(seen)[in_play])
        solved = np.isfinite(timeline.homographies[rows, 0, 0])
        log.info(
            "%s: %d shot(s); %.0f%% of the frames show play, and %.0f%% of those are on the rink.",
            name,
            timeline.shots.max(),
            100 * in_play.mean(),
            100 * solved.sum() / max(len(solved), 1),
        )
        setup = set_up(name, request, self.setup.source, missing_rink(solved, request.tracker))
        for cue in setup.switched_off.keys() - self.setup.switched_off.keys():
            log.info("%s: the %s cue is off (%s).", name, cue, setup.switched_off[cue])
        tracker = setup.tracker(seen.framing.size)
        tracked, doubts = track_survey(
            name, seen, timeline, in_play, tracker, setup.cues, self.rink
        )
        return Outcome(tracked, doubts, seen.damage)

    def _timeline(self, seen: Survey) -> Timeline:
        timeline, _ = timeline_of(seen)
        if self.homographies is None:
            return timeline
        last_frame = timeline.first_frame + len(timeline) - 1
        given = read_homographies(self.homographies, last_frame, may_outlast=True)
        timeline = replace(timeline, homographies=given[timeline.first_frame - 1 :])
        inside = np.concatenate(
            [
                within_boards(found.boxes.xyxy, given[found.frames - 1], self.rink)
                for found in detection_blocks(seen, CONFIDENT)
            ]
        )
        if 2 * inside.sum() < len(inside):
            raise InputError(
                f"{self.homographies} puts most players outside the boards; it must map source "
                "pixels to metres from centre ice"
            )
        return timeline

    def _in_play(self, seen: Survey) -> np.ndarray:
        """For each analysed frame."""
        in_play = np.concatenate([shows_play(shot) for shot in seen.record.shots])
        if in_play.any():
            return in_play
        if isinstance(self.brief.people, BoxTable):  # the user knows better
            return ~in_play
        stopped = f", and {seen.damage}" if seen.damage else ""
        raise InputError(
            f"{self.footage.name}: found no hockey: "
            f"no frame is a wide view of players on the ice{stopped}"
        )
