"""The rink network: heat maps of the rink's curves, and a rough rink position for each cell."""

import torch
from torch import nn
from torch.nn.functional import pixel_shuffle

from hockeymot.backbone import COARSEST_STRIDE, Pyramid, conv_block
from hockeymot.rink.curves import INPUT_SIZE, Kind

_POSITION_UNIT_M = 10.0


class RinkNetwork(nn.Module):
    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.pyramid = Pyramid((96, 64, 48), pretrained)
        grid = (12, INPUT_SIZE[1] // COARSEST_STRIDE, INPUT_SIZE[0] // COARSEST_STRIDE)
        cells = grid[0] * grid[1] * grid[2]
        # Which circle or end a cell shows can be told only from the layout of the whole picture.
        self.layout = nn.Sequential(
            conv_block(128, grid[0], 1),
            nn.Flatten(),
            nn.Linear(cells, 128),
            nn.LayerNorm(128),
            nn.ReLU(),
            nn.Linear(128, cells),
            nn.Unflatten(1, grid),
            nn.Conv2d(grid[0], 128, 1),
        )
        self.heat = nn.Sequential(conv_block(48, 48), nn.Conv2d(48, 4 * len(Kind), 1))
        self.rough = nn.Sequential(conv_block(48, 32, 1), nn.Conv2d(32, 3, 1))
        nn.init.constant_(self.heat[1].get_parameter("bias"), -4.0)

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """From (batch, height, width, 3) `evidence.prepare`d pictures, with channels first:

        each kind's logits at stride 4; and at stride 8, the logit that a cell is ice seen by a main
        camera, and its position in metres.
        """
        coarsest, *finer = self.pyramid.levels(pictures)
        features = self.pyramid.descend([coarsest + self.layout(coarsest), *finer])
        rough = self.rough(features).float()
        heat = pixel_shuffle(self.heat(features), 2).float()
        return heat, rough[:, 0], _POSITION_UNIT_M * rough[:, 1:]
