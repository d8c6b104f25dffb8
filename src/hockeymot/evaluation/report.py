"""`report.html`: one page, complete in itself, that shows where and why a run loses its ids."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hockeymot.errors import InputError
from hockeymot.evaluation import switches as rules
from hockeymot.evaluation.closeups import SIDE_PX, Closeup, add_pictures, close_up
from hockeymot.evaluation.metrics import Evaluation, ScoredClip
from hockeymot.evaluation.overlaps import ranges, track_ids
from hockeymot.evaluation.scoresheet import Provenance
from hockeymot.evaluation.switches import Switches, assigned_ids, find_switches
from hockeymot.files import write_text

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MOST_SKETCHES = 500  # switches whose boxes are drawn, if fewer have crops
MOST_GAPS = 20_000  # of a run: stretches without a track that the timelines show


@dataclass(frozen=True)
class Run:
    """Scored clips, and what the page calls them. Runs on one page have the same clips."""

    name: str
    provenance: Provenance
    clips: Sequence[ScoredClip]
    evaluation: Evaluation


class CropBudget(NamedTuple):
    """At most so many switches get crops, from at most so many clips: those with the most."""

    switches: int
    clips: int | None = None


def write_report(path: Path, runs: Sequence[Run], ids: str, budget: CropBudget) -> None:
    """The page's tables are lists of columns, which take far less room than lists of rows."""
    found = [
        [find_switches(one, run.provenance.boxes_given(one.clip)) for one in run.clips]
        for run in runs
    ]
    closeups, faults = _closeups(runs, found, budget)
    content = {
        "version": FORMAT_VERSION,
        "ids": ids,
        "causes": rules.CAUSES,
        "rules": {
            "lead_s": rules.LEAD_S,
            "cover": rules.LEAST_COVER,
            "pan": rules.FAST_PAN_WIDTHS_PER_S,
        },
        "closeup_px": SIDE_PX,
        "picture_faults": faults,
        "clips": [_about(one) for one in runs[0].clips],
        "runs": list(map(_run_content, runs, found, closeups)),
    }
    # With no "<" in the JSON, no name can end the script element that holds it.
    embedded = json.dumps(content, separators=(",", ":"), default=vars).replace("<", r"\u003c")
    page, *scripts = (
        files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("report.html", "timeline.js", "report.js")
    )
    page = page.replace("{{scripts}}", "\n".join(scripts))
    write_text(path, page.replace("{{content}}", embedded))


def _about(scored: ScoredClip) -> dict[str, Any]:
    clip = scored.clip
    return {
        "name": clip.name,
        "fps": float(clip.fps),
        "length": int(clip.length),
        "step": scored.labels.frame_step(),
        "simulated": clip.simulated,
        "has_pictures": clip.pictures is not None,
    }


def _run_content(
    run: Run, found: list[Switches], closeups: list[dict[int, list[Closeup]]]
) -> dict[str, Any]:
    timelines = [_timeline(one) for one in run.clips]
    lengths = np.concatenate([gaps[2] - gaps[1] for _, gaps in timelines])
    too_short = np.sort(lengths)[-MOST_GAPS - 1] if len(lengths) > MOST_GAPS else -1
    clips = [
        {
            "scores": run.evaluation.sequences[one.clip.name],
            "knows_detections": run.provenance.boxes_given(one.clip) is not None,
            "spans": dict(zip(("player", "first", "last", "id"), spans.tolist(), strict=True)),
            "gaps": dict(
                zip(
                    ("player", "first", "last"),
                    gaps[:, gaps[2] - gaps[1] > too_short].tolist(),
                    strict=True,
                )
            ),
            "switches": _switch_columns(one, switches),
            "closeups": views,
        }
        for one, (spans, gaps), switches, views in zip(
            run.clips, timelines, found, closeups, strict=True
        )
    ]
    return {
        "name": run.name,
        "scorer": run.evaluation.scorer,
        "trained_on": run.provenance.trained_on,
        "overall": run.evaluation.overall,
        "clip_mean": run.evaluation.clip_mean,
        "gaps_left_out": int((lengths <= too_short).sum()),
        "clips": clips,
    }


def _timeline(scored: ScoredClip) -> tuple[np.ndarray, np.ndarray]:
    """Player, first frame, last frame and id of each span of one id; the same of the gaps in them.

    An id lasts until the next one comes. Before a player's first, it is -1.
    """
    order = np.argsort(track_ids(scored.labels), kind="stable")
    players, frames = track_ids(scored.labels)[order], scored.labels.frames[order]
    assigned = assigned_ids(scored)[order]
    enters = np.diff(players, prepend=players[:1] - 1) != 0
    enters[1:] |= np.diff(frames) > scored.labels.frame_step()
    held = assigned[np.maximum.accumulate(np.arange(len(order)) * (enters | (assigned >= 0)))]

    def stretches(values: np.ndarray) -> np.ndarray:
        firsts = np.flatnonzero(enters | (values != np.roll(values, 1)))
        lasts = np.roll(firsts, -1) - 1
        return np.array([players[firsts], frames[firsts], frames[lasts], values[firsts]])

    gaps = stretches(held != assigned)
    return stretches(held), gaps[:3, gaps[3] == 1]


def _switch_columns(scored: ScoredClip, switches: Switches) -> dict[str, list[float]]:
    columns, assigned = asdict(switches), assigned_ids(scored)
    before, after = columns.pop("before"), columns.pop("after")
    columns |= {
        "player": track_ids(scored.labels)[after],
        "last_frame": scored.labels.frames[before],
        "frame": scored.labels.frames[after],
        "old_id": assigned[before],
        "new_id": assigned[after],
    }
    return {name: (1 * column).round(3).tolist() for name, column in columns.items()}


def _closeups(
    runs: Sequence[Run], found: list[list[Switches]], budget: CropBudget
) -> tuple[list[list[dict[int, list[Closeup]]]], list[str]]:
    """Before and after, by run, clip and switch; and why any pictures could not be read."""
    counts = np.array([[len(switches.after) for switches in clips] for clips in found])
    run_of, clip_of = np.indices(counts.shape).reshape(2, -1).repeat(counts.ravel(), axis=1)
    numbers = ranges(np.zeros(counts.size, int), counts.ravel())
    clips = [one.clip for one in runs[0].clips]
    worst = [n for n in np.argsort(-counts.sum(axis=0), kind="stable") if clips[n].pictures]
    cropped = _spread(np.flatnonzero(np.isin(clip_of, worst[: budget.clips])), budget.switches)
    others = np.setdiff1d(np.arange(len(numbers)), cropped)

    closeups: list[list[dict[int, list[Closeup]]]] = [[{} for _ in clips] for _ in runs]
    wanted: dict[int, list[Closeup]] = {}
    for place, one in enumerate([*cropped, *_spread(others, MOST_SKETCHES - len(cropped))]):
        run, clip, number = int(run_of[one]), int(clip_of[one]), int(numbers[one])
        rows = found[run][clip].before[number], found[run][clip].after[number]
        pair = closeups[run][clip][number] = [close_up(runs[run].clips[clip], row) for row in rows]
        if place < len(cropped):
            wanted.setdefault(clip, []).extend(pair)
    faults = []
    for clip, views in wanted.items():
        pictures = clips[clip].pictures
        assert pictures is not None
        try:
            add_pictures(views, pictures)
        except InputError as error:  # the scores do not need the pictures
            faults.append(str(error).partition(";")[0])
            log.warning("The report lacks some crops: %s.", faults[-1])
    return closeups, faults


def _spread(values: np.ndarray, most: int) -> np.ndarray:
    """Evenly, so that every clip and every part of it has its share."""
    return values[np.linspace(0, len(values) - 1, np.clip(most, 0, len(values))).astype(int)]
