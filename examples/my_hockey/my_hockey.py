"""An edge feature, a network, a tracker and a dataset, added to hockeymot from outside."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import nn

from hockeymot import BoxTable, CausalTracker, Clip, Detections, EdgeFeature


def area_ratio(earlier, later):
    before, after = ((d.xyxy[:, 2:] - d.xyxy[:, :2]).clip(1).prod(axis=1) for d in (earlier, later))
    return np.abs(np.log(after / before))[:, None]


AREA_RATIO = EdgeFeature(size=1, compute=area_ratio)


class EdgesAlone(nn.Module):
    """No message passing: each link is judged by its own features."""

    def __init__(self, node_size, edge_size, steps, width):
        super().__init__()
        self.judge = nn.Sequential(nn.Linear(edge_size, width), nn.GELU(), nn.Linear(width, 1))

    def forward(self, nodes, edges, edge_index):
        return self.judge(edges).T  # (1, E) logits


class Nearest(CausalTracker):
    """Each box takes the id of the nearest box in the frame before."""

    @dataclass(frozen=True)
    class Settings:
        reach_heights: float = 1.0  # in box heights

    def __init__(self, settings, image_size, cues):
        self.settings, self.new_ids = settings, count(1)
        self.reset()

    def reset(self):
        super().reset()
        self.last = Detections([], track_ids=[])

    def update(self, detections, time_s, camera_motion=None):
        heights = (detections.xyxy[:, 3:] - detections.xyxy[:, 1:2]).clip(1)
        steps = cdist(detections.xyxy[:, :2], self.last.xyxy[:, :2]) / heights
        pairs = zip(*linear_sum_assignment(steps), strict=True)
        kept = {
            row: self.last.track_ids[earlier]
            for row, earlier in pairs
            if steps[row, earlier] < self.settings.reach_heights
        }
        rows = range(len(detections))
        ids = [kept.get(row) or next(self.new_ids) for row in rows]
        self.last = detections.replace(track_ids=ids, source_index=rows)
        return self.last


def laps(split, skaters):
    """Made-up skaters on an oval. A real loader would read its own files here."""
    rng = np.random.default_rng(["train", "val", "test"].index(split))
    frames, ids = np.mgrid[1:101, :skaters].reshape(2, -1)
    clips = []
    for number in range(3):
        angles = 2 * np.pi * ids / skaters + rng.uniform(0.02, 0.04) * frames
        corners = np.column_stack([600 + 500 * np.cos(angles), 300 + 250 * np.sin(angles)])
        sizes = np.outer(60 + corners[:, 1] / 8, [0.5, 1])  # the near ones look larger
        boxes = Detections(np.hstack([corners, corners + sizes]), track_ids=ids)
        labels = BoxTable.sorted(frames, boxes)
        clips.append(Clip(f"{split}-{number}", 30, (1280, 720), 100, labels, simulated=True))
    return clips
