"""Where on the rink each team, and each named player, spent their time."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hockeymot.detections import ROLES, Detections
from hockeymot.drawing.colours import BLACK, GREY, WHITE, Bgr, team_colours
from hockeymot.drawing.rink_map import RinkPlan
from hockeymot.drawing.sprites import Sprite, tag, text
from hockeymot.files import whole_file
from hockeymot.results.summary import frame_durations_s, summarise
from hockeymot.results.tracked import Tracked

_MOST_PLAYERS = 20
_BLUR_M = 1.0
_MAP_WIDTH_PX, _MARGIN_PX, _TEXT_PX = 660, 20, 15
_BAR_SIZE_PX = (300, 12)
_COLUMNS = 2
# From nothing to the top of the scale, darker at every step so that it prints in grey too.
_RAMP_STOPS = np.array(
    [WHITE, (160, 237, 255), (76, 178, 254), (42, 78, 252), (38, 0, 189), (60, 0, 90)]
)


class _Subject(NamedTuple):
    """Whose map it is. `colour` is the title's, and `picks` says which boxes are theirs."""

    title: str
    colour: Bgr
    picks: Callable[[Detections], np.ndarray]


class _Heat(NamedTuple):
    boxes: int
    total_s: float
    density: np.ndarray


def write_heat_maps(path: Path, tracked: Tracked) -> None:
    """One PNG: the teams' skaters on one scale, then the names seen longest, each on its own."""
    plan = RinkPlan(tracked.rink, _MAP_WIDTH_PX)
    teams, players = _teams(tracked), _players(tracked)
    panels = []
    for group in (teams, *([player] for player in players[:_MOST_PLAYERS])):
        heats = [_heat(plan, tracked, subject) for subject in group]
        top = _round_up(max(heat.density.max() for heat in heats))
        panels += [_panel(plan, *each, top) for each in zip(group, heats, strict=True)]
    note = "Only time in view with a rink position counts. The far boards are at the top."
    if len(players) > _MOST_PLAYERS:
        note += f" Of {len(players)} names, the {_MOST_PLAYERS} seen longest are shown."
    with whole_file(path) as scratch:
        scratch.write_bytes(cv2.imencode(".png", _sheet(tracked.name, note, panels))[1].tobytes())


def time_density(plan: RinkPlan, xy_m: np.ndarray, durations_s: np.ndarray) -> np.ndarray:
    """Seconds per square metre at each of the plan's pixels, for time spent at (N, 2) places."""
    height, width = plan.cover.shape
    on_plan = (np.abs(xy_m) < plan.half_extent_m).all(axis=1)
    columns, rows = plan.pixels(xy_m[on_plan]).astype(np.int32).clip(0, (width - 1, height - 1)).T
    seconds = np.bincount(rows * width + columns, durations_s[on_plan], height * width)
    density = (seconds * plan.pixels_per_m**2).reshape(height, width).astype(np.float32)
    blur_px = _BLUR_M * plan.pixels_per_m
    return cv2.GaussianBlur(density, (0, 0), blur_px, borderType=cv2.BORDER_REFLECT)


def _heat(plan: RinkPlan, tracked: Tracked, subject: _Subject) -> _Heat:
    durations_s = frame_durations_s(tracked.timeline)
    count, total_s, density = 0, 0.0, np.zeros(plan.cover.shape, np.float32)
    for block in tracked.blocks():
        if (xy_m := block.boxes.rink_xy) is None:
            continue
        if (rows := subject.picks(block.boxes) & np.isfinite(xy_m).all(axis=1)).any():
            shown_s = durations_s[tracked.timeline.rows(block.frames[rows])]
            count, total_s = count + len(shown_s), total_s + shown_s.sum()
            density += time_density(plan, xy_m[rows], shown_s)
    return _Heat(count, total_s, density)


def _teams(tracked: Tracked) -> list[_Subject]:
    if not tracked.has_teams():
        has_roles = any(block.boxes.roles is not None for block in tracked.blocks())
        return [_Subject("All skaters" if has_roles else "Everyone", GREY, _skaters)]
    return [
        _Subject(f"Team {team}: skaters", colour, partial(_skaters, team=team))
        for team, colour in enumerate(team_colours(tracked.kit_colours))
    ]


def _skaters(boxes: Detections, team: int | None = None) -> np.ndarray:
    """Goalies are left out: standing still, they would take the whole scale."""
    roles = np.full(len(boxes), -1) if boxes.roles is None else boxes.roles
    return np.isin(roles, (-1, ROLES.index("skater"))) & (team is None or boxes.teams == team)


def _players(tracked: Tracked) -> list[_Subject]:
    """One for each name, with all the tracks that have it; the longest on the rink first."""
    if not tracked.names:
        return []
    summary, named = summarise(tracked), defaultdict(list)
    for track_id, name in tracked.names.items():
        named[name].append(track_id)
    colours, players = (*team_colours(tracked.kit_colours), GREY), []
    for name, ids in named.items():
        own = np.isin(summary.track_ids, ids)
        colour = colours[summary.teams[own][0] if own.any() else -1]
        players.append((summary.on_rink_s[own].sum(), _Subject(name, colour, partial(_among, ids))))
    return [player for _, player in sorted(players, key=lambda timed: -timed[0])]


def _among(track_ids: list[int], boxes: Detections) -> np.ndarray:
    assert boxes.track_ids is not None
    return np.isin(boxes.track_ids, track_ids)


def _panel(plan: RinkPlan, subject: _Subject, heat: _Heat, top: float) -> np.ndarray:
    height, width = plan.cover.shape
    title = tag(subject.title, _TEXT_PX + 2, subject.colour)
    map_top = title.height + 4
    bar_top = map_top + height + 4
    panel = np.full((bar_top + 3 * _TEXT_PX, width, 3), WHITE, np.uint8)
    title.paste(panel, 10, 0)
    total = text(f"{heat.total_s:,.1f} s in all", _TEXT_PX, BLACK)
    total.paste(panel, width - total.width - 10, 4)
    heated = cv2.multiply(plan.picture, _ramp(heat.density / top), scale=1 / 255)
    Sprite(heated, plan.cover).paste(panel, 0, map_top)
    if not heat.boxes:
        notice = tag("No rink positions", _TEXT_PX + 2, WHITE)
        notice.paste(panel, (width - notice.width) // 2, map_top + (height - notice.height) // 2)
        return panel

    (bar_width, bar_height), left = _BAR_SIZE_PX, 20
    bar = panel[bar_top : bar_top + bar_height, left : left + bar_width]
    bar[:] = _ramp(np.linspace(0, 1, bar_width)[None])
    cv2.rectangle(bar, (0, 0), (bar_width - 1, bar_height - 1), GREY)
    for share in (0, 0.5, 1):
        number = text(f"{share * top:g}", _TEXT_PX - 2, BLACK)
        middle = left + round(share * bar_width)
        number.paste(panel, middle - number.width // 2, bar_top + bar_height + 2)
    text("seconds per m²", _TEXT_PX - 2, BLACK).paste(panel, left + bar_width + 10, bar_top - 2)
    ruler_left = width - left - round(10 * plan.pixels_per_m)
    panel[bar_top + 5 : bar_top + 8, ruler_left : width - left] = BLACK
    text("10 m", _TEXT_PX - 2, BLACK).paste(panel, ruler_left, bar_top + bar_height + 2)
    return panel


def _sheet(name: str, note: str, panels: list[np.ndarray]) -> np.ndarray:
    height, width = np.add(panels[0].shape[:2], _MARGIN_PX)
    columns, head_px = min(len(panels), _COLUMNS), 2 * _MARGIN_PX + 3 * _TEXT_PX
    size = (head_px + height * -(-len(panels) // columns), _MARGIN_PX + width * columns, 3)
    sheet = np.full(size, WHITE, np.uint8)
    heading = text(f"{name}: time spent on the rink", _TEXT_PX + 5, BLACK, bold=True)
    heading.paste(sheet, _MARGIN_PX + 10, _MARGIN_PX)
    text(note, _TEXT_PX - 1, BLACK).paste(sheet, _MARGIN_PX + 10, _MARGIN_PX + heading.height + 2)
    for index, panel in enumerate(panels):
        top, left = head_px + height * (index // columns), _MARGIN_PX + width * (index % columns)
        sheet[top : top + panel.shape[0], left : left + panel.shape[1]] = panel
    return sheet


def _ramp(shares: np.ndarray) -> np.ndarray:
    """(..., 3) BGR for shares of the scale from 0 to 1."""
    stops = np.linspace(0, 1, len(_RAMP_STOPS))
    levels = [np.interp(np.linspace(0, 1, 256), stops, channel) for channel in _RAMP_STOPS.T]
    return np.column_stack(levels).astype(np.uint8)[np.rint(255 * shares).astype(np.uint8)]


def _round_up(value: float) -> float:
    """The next number that reads well at the top of a scale."""
    if value <= 0:
        return 1.0
    decade = 10.0 ** np.floor(np.log10(value))
    return float(
        decade * next(n for n in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15) if n * decade >= value)
    )
