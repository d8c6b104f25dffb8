"""Batches of two views of each person, and the loss that pulls the two together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hockeymot.errors import InputError
from hockeymot.training.encoder_recipe import EncoderRecipe
from hockeymot.training.encoder_scenes import Patch, Scene
from hockeymot.training.encoder_views import degraded, random_view

MAX_HIDDEN = 0.7  # beyond this, a box shows more of the person in front than of its own
_STILLS = -1  # stills count as one source, since any two may show the same people


class Batch(NamedTuple):
    """Two views of each of P people.

    Attributes:
        crops: (2P, height, width, 3) uint8 BGR; rows 2i and 2i + 1 show person i.
        different: (P, P) bool, the pairs that are taken to be different people.
    """

    crops: np.ndarray
    different: np.ndarray


class BatchSampler:
    """Draws whole scenes, so that every person meets the team-mates he is mistaken for.

    Two scenes of one clip are never set against each other: a player who comes back into view may
    have a new id.
    """

    def __init__(
        self,
        clips: Sequence[Sequence[Scene]],
        stills: Sequence[Scene],
        recipe: EncoderRecipe,
        crop_size: tuple[int, int],
    ) -> None:
        self._clips = [[_visible(scene) for scene in scenes] for scenes in clips]
        self._anchors = [
            (source, scene)
            for source, scenes in enumerate(self._clips)
            for scene in scenes
            if len(scene.people) > 1
        ]
        if not self._anchors:
            raise InputError("no frame of the training clips shows two labelled people")
        self._stills = [scene for scene in map(_visible, stills) if len(scene.people) > 1]
        self._recipe = recipe
        self._crop_size = crop_size

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        crops: list[np.ndarray] = []
        origins: list[tuple[int, int]] = []  # each person's source and scene
        while room := count - len(origins):
            source, pairs = self._draw_pairs(rng)
            pairs = [pairs[i] for i in rng.permutation(len(pairs))[:room]]
            crops.extend(self._views(pairs, rng))
            origins += [(source, len(origins))] * len(pairs)
        sources, scenes = np.transpose(origins)
        different = (scenes[:, None] == scenes) | (sources[:, None] != sources)
        return Batch(np.stack(crops), different & ~np.eye(count, dtype=bool))

    def _draw_pairs(self, rng: np.random.Generator) -> tuple[int, list[tuple[Patch, Patch]]]:
        """A scene's source, and each of its people with himself at another time, if known."""
        if self._stills and rng.random() < self._recipe.stills_share:
            still = self._stills[rng.integers(len(self._stills))]
            return _STILLS, [(patch, patch) for patch in still.people.values()]
        source, anchor = self._anchors[rng.integers(len(self._anchors))]
        near = [
            scene.people
            for scene in self._clips[source]
            if 0 < abs(scene.time_s - anchor.time_s) <= self._recipe.max_gap_s
        ]
        pairs = []
        for person, patch in anchor.people.items():
            again = [people[person] for people in near if person in people] or [patch]
            pairs.append((patch, again[rng.integers(len(again))]))
        return source, pairs

    def _views(self, pairs: list[tuple[Patch, Patch]], rng: np.random.Generator) -> np.ndarray:
        views = []
        for index, pair in enumerate(pairs):
            others = [patch for other, (patch, _) in enumerate(pairs) if other != index]
            first, second = (random_view(patch, others, self._crop_size, rng) for patch in pair)
            turns = pair[0] is pair[1] and rng.random() < 0.3  # a mirror stands in for a new pose
            views += [first, second[:, ::-1] if turns else second]
        if rng.random() < self._recipe.degrade_share:
            views = degraded(views, rng)
        # Swapping channels for a whole scene gives new kits and leaves the ice white.
        channels = rng.permutation(3) if rng.random() < self._recipe.recolour_share else range(3)
        return np.stack(views)[..., channels]


def _visible(scene: Scene) -> Scene:
    return Scene(scene.time_s, {i: p for i, p in scene.people.items() if p.hidden <= MAX_HIDDEN})


def contrastive_loss(vectors: Tensor, different: Tensor, temperature: float) -> Tensor:
    """InfoNCE: each of the (2P, D) unit vectors picks its twin from among different people."""
    rows = torch.arange(len(vectors), device=vectors.device)
    twins = rows ^ 1
    candidates = different[rows // 2][:, rows // 2]
    candidates[rows, twins] = True
    logits = (vectors @ vectors.T / temperature).masked_fill(~candidates, -torch.inf)
    return torch.nn.functional.cross_entropy(logits, twins)
