"""Training the rink network on random renders, and on real frames that it has solved."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from hockeymot.checkpoints import Provenance
from hockeymot.evaluation.metrics import Scores
from hockeymot.rink import camera as cam
from hockeymot.rink.curves import Kind
from hockeymot.rink.evidence import prepare
from hockeymot.rink.network import RinkNetwork
from hockeymot.training import rink_views as views
from hockeymot.training.loop import Batch
from hockeymot.training.rink_arenas import Rng, Scraps, advert, colour, crowd, random_arena
from hockeymot.training.rink_views import RENDER_SIZE, View

_ARENAS_AT_ONCE, _VIEWS_PER_ARENA = 16, 50
_OTHER_CAMERA_SHARE, _NO_RINK_SHARE = 0.05, 0.02
# Short curves would else count for nothing beside the boards.
_KIND_WEIGHTS = {Kind.CREASE: 2, Kind.GOAL_FRAME: 2, Kind.END_SPOT: 5, Kind.NEUTRAL_SPOT: 5}


class RinkTask:
    """`solved` holds the real views of each source. Sources are drawn by the root of their size."""

    def __init__(
        self,
        network: RinkNetwork,
        provenance: Provenance,
        scraps: Scraps,
        solved: Sequence[Sequence[View]],
        real_share: float,
        steps_per_epoch: int,
    ) -> None:
        self.network: torch.nn.Module = network
        self.provenance = provenance
        network.to(memory_format=torch.channels_last)
        # The first layers find edges well as they are, and take a fifth of the time to train.
        network.pyramid.stem.requires_grad_(False)
        network.pyramid.stages[0].requires_grad_(False)
        self._scraps, self._solved, self._real_share = scraps, solved, real_share
        self._steps_per_epoch = steps_per_epoch

    def batches(self, epoch: int, size: int, rng: Rng) -> tuple[int, Iterator[Batch]]:
        examples = self._examples(rng)
        groups = ([next(examples) for _ in range(size)] for _ in range(self._steps_per_epoch))
        stacked = ({k: np.stack([one[k] for one in group]) for k in group[0]} for group in groups)
        return self._steps_per_epoch, stacked

    def loss(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        heat, ice, xy_m = self.network(batch["picture"])
        by_kind = heat.new_tensor([_KIND_WEIGHTS.get(kind, 1) for kind in Kind]).view(-1, 1, 1)
        weights = by_kind * (1 + 2 * batch["heat"])
        off_m = smooth_l1_loss(xy_m, batch["xy_m"], reduction="none").sum(dim=1)
        return (
            30 * binary_cross_entropy_with_logits(heat.contiguous(), batch["heat"], weights)
            + 0.5 * binary_cross_entropy_with_logits(ice, batch["ice"])
            + 0.1 * (off_m * batch["ice"]).mean()
        )

    def validate(self) -> Scores | None:
        """Renders say little about real footage, so the last weights count as the best."""
        return None

    def _examples(self, rng: Rng) -> Iterator[Batch]:
        chances = np.sqrt([len(source) for source in self._solved])
        for rendered in random_views(self._scraps, rng):
            while self._solved and rng.random() < self._real_share:
                source = self._solved[rng.choice(len(chances), p=chances / chances.sum())]
                yield _example(
                    views.rewarped(source[int(rng.integers(len(source)))], rng), 0.6, rng
                )
            example = _example(rendered, 1.0, rng)
            if rng.random() < _NO_RINK_SHARE:
                example = {name: np.zeros_like(array) for name, array in example.items()}
                example["picture"] = prepare(_no_rink(self._scraps, rng))
            yield example


def random_views(scraps: Scraps, rng: Rng) -> Iterator[View]:
    arenas = [random_arena(scraps, rng) for _ in range(_ARENAS_AT_ONCE)]
    while True:
        for arena in (arenas[i] for i in rng.integers(len(arenas), size=_VIEWS_PER_ARENA)):
            is_main = rng.random() > _OTHER_CAMERA_SHARE
            choose = views.random_main_camera if is_main else views.random_other_camera
            to_pixels = cam.view_to_pixels(RENDER_SIZE, rng.choice([9 / 16, 9 / 16, 3 / 4]))
            matrix = to_pixels @ cam.projection(choose(arena.rink, rng))
            yield View(views.render(arena, matrix, scraps, rng), arena.rink, matrix, is_main)
        arenas = [*arenas[1:], random_arena(scraps, rng)]


def _example(view: View, harshness: float, rng: Rng) -> Batch:
    picture = views.broadcast(view.picture, harshness * min(1.5 * rng.random(), 1), rng)
    return {"picture": prepare(picture), **views.answers(view)}


def _no_rink(scraps: Scraps, rng: Rng) -> np.ndarray:
    """A crowd, an advert or a close-up."""
    if rng.random() < 0.5:
        picture = cv2.resize(crowd((320, 160), scraps, rng), RENDER_SIZE)
    else:
        picture = advert(RENDER_SIZE, colour(rng) if rng.random() < 0.4 else (225, 225, 225), rng)
    for _ in range(rng.integers(3)):
        foot = (rng.uniform(0, RENDER_SIZE[0]), rng.uniform(300, 500))
        views.paste_figure(picture, foot, rng.uniform(250, 500), scraps, rng)
    return picture
