"""The coach's table: one CSV row for each track."""

import csv
from pathlib import Path

import numpy as np

from hockeymot.files import whole_file
from hockeymot.io.spreadsheets import as_cell
from hockeymot.results.summary import summarise
from hockeymot.results.track_table import role_words, team_words
from hockeymot.results.tracked import Tracked


def write_summary(path: Path, tracked: Tracked) -> int:
    """Returns the number of tracks."""
    summary = summarise(tracked)
    names = [as_cell(tracked.names.get(track_id, "")) for track_id in summary.track_ids.tolist()]
    columns = {
        "track_id": summary.track_ids.tolist(),
        "name": names,
        "role": role_words(summary.roles).tolist(),
        "team": team_words(summary.teams).tolist(),
        "shot": summary.shots.tolist(),
        "first_frame": summary.first_frames.tolist(),
        "last_frame": summary.last_frames.tolist(),
        "first_time_s": _decimals(summary.first_times_s, 4),
        "last_time_s": _decimals(summary.last_times_s, 4),
        "in_view_s": _decimals(summary.in_view_s, 2),
        "on_rink_s": _decimals(summary.on_rink_s, 2),
        "distance_m": _decimals(summary.distances_m, 2),
        "mean_speed_m_s": _decimals(summary.mean_speeds_m_s, 2),
        "top_speed_m_s": _decimals(summary.top_speeds_m_s, 2),
    }
    # Excel garbles accents unless the file starts with a byte order mark.
    encoding = "ascii" if all(name.isascii() for name in names) else "utf-8-sig"
    with whole_file(path) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
    return len(names)


def _decimals(values: np.ndarray, places: int) -> list[str]:
    return [f"{value:.{places}f}".replace("nan", "") for value in values.tolist()]
