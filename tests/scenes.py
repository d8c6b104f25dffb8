"""Scripted scenes, and sequence folders made from them."""

import numpy as np

import hockeymot
from hockeymot import Detections, Frame

SIZE = (1280, 720)
TRACKERS = ("paper", "deep_eiou", "online", "offline")


def box(x, y, width=60, height=110):
    return [x, y, x + width, y + height]


def skater(x, y, speed_x=0, speed_y=0, absent=()):
    """A player's box at a time in seconds, or None between the two times of `absent`."""

    def at(time_s):
        if absent and absent[0] <= time_s < absent[1]:
            return None
        return box(x + speed_x * time_s, y + speed_y * time_s)

    return at


def play(*players, duration_s=2, fps=30, score=0.9):
    """Frames whose `teams` field says which player each box is: trackers hand it on unread."""
    frames = []
    for time_s in np.arange(round(duration_s * fps)) / fps:
        seen = {n: player(time_s) for n, player in enumerate(players) if player(time_s)}
        found = Detections(list(seen.values()), [score] * len(seen), teams=list(seen))
        frames.append(Frame(found, time_s))
    return frames


def run(name, frames, **options):
    return list(hockeymot.load_tracker(name, image_size=SIZE, **options).track(frames))


def ids_of(results, player):
    """The ids that a player's detections got, in order of first use."""
    ids = (r.track_ids[r.teams == player] for r in results)
    return list(dict.fromkeys(np.concatenate(list(ids)).tolist()))


def write_clip(folder, length=20, players=3, detections=False, name="another name"):
    rows = [
        (frame, n + 1, 100 + 250 * n + 3 * frame, 200 + 60 * n, 60, 110)
        for frame in range(1, length + 1)
        for n in range(players)
    ]
    (folder / "gt").mkdir(parents=True)
    np.savetxt(folder / "gt/gt.txt", rows, fmt="%d,%d,%d,%d,%d,%d,1,1,1")
    if detections:
        (folder / "det").mkdir()
        np.savetxt(
            folder / "det/det.txt", np.delete(rows, 1, 1), fmt="%d,-1,%d,%d,%d,%d,0.9,-1,-1,-1"
        )
    (folder / "seqinfo.ini").write_text(
        f"[Sequence]\nname={name}\nframeRate=30\nseqLength={length}\nimWidth=1280\nimHeight=720\n"
    )
    return folder
