"""The hockey detector's network: a score, a box and a role from every cell of a picture."""

import math

import torch
from torch import nn

from hockeymot.backbone import Pyramid, conv_block
from hockeymot.detections import ROLES

_WIDTHS = (96, 64, 48)  # they end at detection.cells.STRIDE_PX
_USUAL_REACH_PX = 16
_LARGEST_LOG_REACH = 4.0
_USUAL_SCORE = 0.01


class DetectorNetwork(nn.Module):
    """`pretrained` downloads the backbone's ImageNet weights."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.pyramid = Pyramid(_WIDTHS, pretrained)
        self.head = conv_block(_WIDTHS[-1], _WIDTHS[-1])
        self.output = nn.Conv2d(_WIDTHS[-1], 1 + 4 + len(ROLES), 1)
        nn.init.normal_(self.output.weight, std=0.01)
        self.shift_scores(math.log(_USUAL_SCORE))

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """From (batch, height, width, 3) uint8 RGB, for each cell, row by row:

        the score's logit (batch, cells), the pixels from the cell's middle to its box's left, top,
        right and bottom (batch, cells, 4), and the roles' logits (batch, cells, roles).
        """
        cells = self.output(self.head(self.pyramid(pictures))).float().flatten(2).transpose(1, 2)
        reach_px = _USUAL_REACH_PX * cells[..., 1:5].clamp(max=_LARGEST_LOG_REACH).exp()
        return cells[..., 0], reach_px, cells[..., 5:]

    def shift_scores(self, logits: float) -> None:
        assert self.output.bias is not None
        self.output.bias.data[0] += logits
