"""The annotated video: everyone marked in their team's colour, a rink map, and a clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hockeymot.boxes import footpoints
from hockeymot.detections import ROLES
from hockeymot.drawing.colours import BLACK, GREY, officials_colour, team_colours, track_colour
from hockeymot.drawing.markers import TRAIL_S, Look, Markers
from hockeymot.drawing.rink_map import RinkMap
from hockeymot.drawing.sprites import tag
from hockeymot.drawing.view import View
from hockeymot.errors import InputError
from hockeymot.footage.frames import Footage
from hockeymot.io.video import write_video
from hockeymot.progress import progress_bar
from hockeymot.results.summary import CONTEXT_S, smooth_motion, track_ids_of
from hockeymot.results.tracked import Tracked, stretches_of

# As shares of the picture's height, and the least that can be read.
_TEXT_SHARE, _LEAST_TEXT_PX = 0.02, 9
_MAP_WIDTH_SHARE, _LEAST_MAP_WIDTH_PX = 0.44, 112
_LONGEST_LABEL = 24
_BACKDROP_GREY = 232
_ROLE_MARKS = {"goalie": "G ", "official": "Ref "}


@dataclass(frozen=True)
class Backdrop:
    """Plain `Pictures` to draw on, for a clip that has none."""

    image_size: tuple[int, int]

    def read(self, frames: Sequence[int]) -> Iterator[np.ndarray]:
        plain = np.full((*self.image_size[::-1], 3), _BACKDROP_GREY, np.uint8)
        return (plain for _ in frames)

    def fingerprint(self) -> str:
        return repr(self)


def write_annotated(path: Path, footage: Footage, tracked: Tracked, lines: bool = False) -> None:
    """Write `annotate`'s pictures as H.264, at their own times counted from the first."""
    times_s = tracked.timeline.times_s
    pictures = annotate(footage, tracked, lines)
    with progress_bar(pictures, path.name, "frame", total=len(times_s)) as counted:
        write_video(path, counted, footage.fps, times_s, footage.pixel_aspect)


def annotate(footage: Footage, tracked: Tracked, lines: bool = False) -> Iterator[np.ndarray]:
    """The timeline's frames as (height, width, 3) BGR source pictures with the tracks drawn on.

    With `lines`, the rink's markings are drawn too, where each frame's homography puts them.
    """
    timeline = tracked.timeline
    if not len(timeline):
        return
    painter, row = _Painter(footage, tracked, lines), 0
    for frame in footage.frames(start_s=max(timeline.times_s[0] - 0.5 / footage.fps, 0)):
        if frame.number == timeline.first_frame + row:
            picture = frame.picture().copy()
            painter.paint(picture, frame.number)
            yield picture
            row += 1
            if row == len(timeline):
                return
    raise InputError(
        f"{footage.name}: frame {timeline.first_frame + row} was tracked, but cannot be read now"
        + (f" ({footage.damage})" if footage.damage else "")
    )


class _Painter:
    def __init__(self, footage: Footage, tracked: Tracked, lines: bool) -> None:
        self._whole, self._lines = tracked, lines
        self._image_size, self._pixel_aspect = footage.image_size, footage.pixel_aspect
        self._stretches = stretches_of(tracked.timeline.frames)
        self._load_next()

        # An upright video is treated as the 4:3 picture of its width.
        height_px = min(footage.image_size[1], 0.75 * footage.image_size[0] * footage.pixel_aspect)
        self._text_px = max(round(_TEXT_SHARE * height_px), _LEAST_TEXT_PX)
        self._markers = Markers(self._text_px, footage.pixel_aspect)
        self._map = None
        if tracked.timeline.homographies is not None:
            width_px = max(round(_MAP_WIDTH_SHARE * height_px), _LEAST_MAP_WIDTH_PX)
            self._map = RinkMap(tracked.rink, width_px, self._text_px)
        self._team_colours = team_colours(tracked.kit_colours)
        self._officials_colour = officials_colour(self._team_colours)
        self._has_teams = tracked.has_teams()
        self._legend = [
            tag(f"Team {team}", self._text_px, colour).for_pixel_aspect(footage.pixel_aspect)
            for team, colour in enumerate(self._team_colours)
            if self._has_teams
        ]

    def _load_next(self) -> None:
        self._frames = next(self._stretches)
        self._tracked = part = self._whole.in_memory(self._frames, TRAIL_S + CONTEXT_S)
        self._track_ids, self._rink_xy_m = track_ids_of(part), smooth_motion(part).rink_xy_m
        frames = part.timeline.frames
        self._bounds = np.searchsorted(part.tracks.frames, [*frames, frames.stop])

    def paint(self, picture: np.ndarray, frame: int) -> None:
        """Draw on the picture of each frame in turn."""
        if frame not in self._frames:
            self._load_next()
        row = frame - self._tracked.timeline.first_frame
        view = self._view(row)
        if view and self._lines:
            view.draw_lines(picture, self._tracked.rink, max(self._text_px // 14, 1))
        people = np.arange(self._bounds[row], self._bounds[row + 1])
        xyxy = self._tracked.tracks.boxes.xyxy[people]
        in_picture = ((xyxy[:, 2:] >= 0) & (xyxy[:, :2] <= self._image_size)).all(axis=1)
        far_to_near = np.flatnonzero(in_picture)[np.argsort(xyxy[in_picture, 3])]
        people, boxes = people[far_to_near], xyxy[far_to_near].tolist()
        looks = [self._look(person) for person in people]

        track_ids, points = self._recent_footpoints(row, view)
        for person, look in zip(people, looks, strict=True):
            if look.role != "official":
                path = points[track_ids == self._track_ids[person]]
                self._markers.draw_trail(picture, path, look)
        for box, look in zip(boxes, looks, strict=True):
            self._markers.draw_ring(picture, box, look)
        self._markers.draw_tags(picture, boxes, looks)

        margin_px = self._text_px // 2
        top = self._draw_caption(picture, row, margin_px)
        if self._map:
            inset = self._map.sprite(view, self._rink_xy_m[people], looks)
            inset = inset.for_pixel_aspect(self._pixel_aspect)
            inset.paste(picture, margin_px, top - inset.height)

    def _view(self, row: int) -> View | None:
        homographies = self._tracked.timeline.homographies
        if homographies is None or not np.isfinite(homographies[row]).all():
            return None
        return View(homographies[row], self._image_size)

    def _look(self, person: int) -> Look:
        boxes, track_id = self._tracked.tracks.boxes, int(self._track_ids[person])
        role = "" if boxes.roles is None else (*ROLES, "")[boxes.roles[person]]
        if role == "official":
            colour = self._officials_colour
        elif self._has_teams and boxes.teams is not None:
            colour = (*self._team_colours, GREY)[boxes.teams[person]]
        else:
            colour = track_colour(track_id)
        label = self._tracked.names.get(track_id, str(track_id))
        if len(label) > _LONGEST_LABEL:
            label = label[: _LONGEST_LABEL - 1] + "…"
        return Look(colour, _ROLE_MARKS.get(role, "") + label, role)

    def _recent_footpoints(self, row: int, view: View | None) -> tuple[np.ndarray, np.ndarray]:
        """(N,) ids and (N, 2) pixels of this shot's last `TRAIL_S`, oldest first.

        They stay on the ice as the camera moves, unless no frame at all has a homography.
        """
        timeline = self._tracked.timeline
        first = int(np.searchsorted(timeline.times_s, timeline.times_s[row] - TRAIL_S))
        cuts = np.flatnonzero(timeline.shots[first:row] != timeline.shots[row])
        first += cuts.max(initial=-1) + 1
        recent = slice(self._bounds[first], self._bounds[row + 1])
        if timeline.homographies is None:
            points = footpoints(self._tracked.tracks.boxes.xyxy[recent])
        elif view:
            points = view.pixels(self._rink_xy_m[recent])
        else:
            return self._track_ids[:0], np.empty((0, 2))
        known = np.isfinite(points).all(axis=1)
        return self._track_ids[recent][known], points[known]

    def _draw_caption(self, picture: np.ndarray, row: int, margin_px: int) -> int:
        """The teams, and the time, frame and shot that corrections refer to. Returns its top."""
        timeline = self._tracked.timeline
        # Rounded down, so that a split at the time shown is not after the frame shown.
        minutes, hundredths = divmod(int(100 * timeline.times_s[row] + 1e-6), 6000)
        shot = f"shot {timeline.shots[row]}" if timeline.shots[row] else "fade"
        words = f"{minutes}:{hundredths / 100:05.2f} · frame {timeline.first_frame + row} · {shot}"
        clock = tag(words, self._text_px, BLACK, bold=False).for_pixel_aspect(self._pixel_aspect)
        left, top = margin_px, len(picture) - margin_px - clock.height
        for sprite in (*self._legend, clock):
            sprite.paste(picture, left, top)
            left += sprite.width + margin_px // 2
        return top
