"""The small convolutional trunk that the detector and the rink network share a design of."""

from typing import Any

import timm
import torch
from torch import nn
from torch.nn.functional import interpolate

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
COARSEST_STRIDE = 32  # a picture's sides must be multiples of this
_MEAN_RGB, _STD_RGB = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)


def conv_block(inputs: int, outputs: int, size: int = 3, dilation: int = 1) -> nn.Sequential:
    padding = dilation * (size // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=padding, dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Pyramid(nn.Module):
    """MobileNetV4 without its classifier, then a top-down path of these `widths`, coarsest first.

    Three widths end at stride 8, and four at stride 4. `pretrained` downloads ImageNet weights.
    """

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, widths: tuple[int, ...], pretrained: bool = False) -> None:
        super().__init__()
        whole: Any = timm.create_model(BACKBONE, pretrained=pretrained)
        self.stem = nn.Sequential(whole.conv_stem, whole.bn1)
        self.stages = whole.blocks[:4]
        channels = (128, 96, 64, 32)
        coarser = (widths[0], *widths[:-1])
        self.lateral = nn.ModuleList(map(conv_block, channels, coarser, [1] * len(widths)))
        self.merge = nn.ModuleList(map(conv_block, coarser, widths))
        self.register_buffer("mean", torch.tensor(_MEAN_RGB).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(_STD_RGB).view(3, 1, 1), persistent=False)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        """(batch, height, width, 3) uint8 RGB to the finest level's features."""
        return self.descend(self.levels(pictures))

    def levels(self, pictures: torch.Tensor) -> list[torch.Tensor]:
        """The backbone's features, from stride 32 to stride 4."""
        features = self.stem(
            (pictures.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.std
        )
        levels = []
        for stage in self.stages:
            features = stage(features)
            levels.append(features)
        return levels[::-1]

    def descend(self, levels: list[torch.Tensor]) -> torch.Tensor:
        merged = self.merge[0](self.lateral[0](levels[0]))
        for level, lateral, merge in zip(
            levels[1:], self.lateral[1:], self.merge[1:], strict=False
        ):
            merged = merge(lateral(level) + interpolate(merged, scale_factor=2.0))
        return merged
