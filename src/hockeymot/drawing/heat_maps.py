"""Where on the rink each team, and each named player, spent their time."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hockeymot.detections import ROLES
from hockeymot.drawing.colours import BLACK, GREY, WHITE, Bgr, team_colours
from hockeymot.drawing.rink_map import RinkPlan
from hockeymot.drawing.sprites import Sprite, tag, text
from hockeymot.io.files import whole_file
from hockeymot.summary import frame_durations_s, track_ids_of
from hockeymot.tracked import Tracked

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
    """Whose map it is. `colour` is the title's, and `rows` are those with a rink position."""

    title: str
    colour: Bgr
    rows: np.ndarray


def write_heat_maps(path: Path, tracked: Tracked) -> None:
    """One PNG: the teams' skaters on one scale, then the names seen longest, each on its own."""
    plan = RinkPlan(tracked.rink, _MAP_WIDTH_PX)
    xy_m = tracked.tracks.boxes.rink_xy
    xy_m = np.full((len(tracked.tracks), 2), np.nan) if xy_m is None else xy_m
    shown_s = frame_durations_s(tracked.timeline)[tracked.timeline.rows(tracked.tracks.frames)]
    placed = np.isfinite(xy_m).all(axis=1)
    teams, players = _teams(tracked, placed), _players(tracked, placed)
    players.sort(key=lambda player: -shown_s[player.rows].sum())

    panels = []
    for group in (teams, *([player] for player in players[:_MOST_PLAYERS])):
        densities = [time_density(plan, xy_m[each.rows], shown_s[each.rows]) for each in group]
        top = _round_up(max(density.max() for density in densities))
        panels += [
            _panel(plan, subject, shown_s[subject.rows].sum(), density, top)
            for subject, density in zip(group, densities, strict=True)
        ]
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


def _teams(tracked: Tracked, placed: np.ndarray) -> list[_Subject]:
    """Goalies are left out: standing still, they would take the whole scale."""
    boxes = tracked.tracks.boxes
    if boxes.roles is not None:
        placed = placed & np.isin(boxes.roles, (-1, ROLES.index("skater")))
    if boxes.teams is None or not (boxes.teams >= 0).any():
        title = "Everyone" if boxes.roles is None else "All skaters"
        return [_Subject(title, GREY, np.flatnonzero(placed))]
    return [
        _Subject(f"Team {team}: skaters", colour, np.flatnonzero(placed & (boxes.teams == team)))
        for team, colour in enumerate(team_colours(tracked.kit_colours))
    ]


def _players(tracked: Tracked, placed: np.ndarray) -> list[_Subject]:
    """One for each name, with all the tracks that have it."""
    track_ids, teams = track_ids_of(tracked), tracked.tracks.boxes.teams
    named: defaultdict[str, list[np.ndarray]] = defaultdict(list)
    rows = np.flatnonzero(placed & np.isin(track_ids, list(tracked.names)))
    rows = rows[np.argsort(track_ids[rows], kind="stable")]
    sorted_ids = track_ids[rows]
    for track_id, name in tracked.names.items():
        named[name].append(rows[slice(*np.searchsorted(sorted_ids, [track_id, track_id + 1]))])
    colours, players = (*team_colours(tracked.kit_colours), GREY), []
    for name, parts in named.items():
        own = np.concatenate(parts)
        players.append(
            _Subject(name, colours[teams[own[0]] if teams is not None and len(own) else -1], own)
        )
    return players


def _panel(
    plan: RinkPlan, subject: _Subject, total_s: float, density: np.ndarray, top: float
) -> np.ndarray:
    height, width = plan.cover.shape
    title = tag(subject.title, _TEXT_PX + 2, subject.colour)
    map_top = title.height + 4
    bar_top = map_top + height + 4
    panel = np.full((bar_top + 3 * _TEXT_PX, width, 3), WHITE, np.uint8)
    title.paste(panel, 10, 0)
    total = text(f"{total_s:,.1f} s in all", _TEXT_PX, BLACK)
    total.paste(panel, width - total.width - 10, 4)
    heated = cv2.multiply(plan.picture, _ramp(density / top), scale=1 / 255)
    Sprite(heated, plan.cover).paste(panel, 0, map_top)
    if not len(subject.rows):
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
