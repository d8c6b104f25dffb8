"""The detector's loss, with task-aligned assignment (Feng et al., TOOD, ICCV 2021).

Each person is learnt by the few cells that already see him best, and their scores learn the IoU of
their boxes. In a scrum that leaves every player cells of his own.
"""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from hockeymot.detection.cells import STRIDE_PX, cell_middles
from hockeymot.training.detector_pictures import EXACT, IGNORED, QUALITY, ROLE, ROUGH

_CELLS_A_PERSON = 7
_BOX_WEIGHT, _ROLE_WEIGHT = 4.0, 1.2
_ROUGH_SCORE = 0.7  # stands in for the IoU, which a rough box cannot tell
_ROUGH_BOX_WEIGHT = 0.1


def detection_loss(
    outputs: tuple[torch.Tensor, ...], people: torch.Tensor, size: tuple[int, ...]
) -> torch.Tensor:
    """From the network's outputs for pictures of this (height, width), and (batch, N, 6) people."""
    logits, reach_px, role_logits = outputs
    middles = torch.from_numpy(cell_middles(*size)).to(logits.device)
    xyxy = torch.cat([middles - reach_px[..., :2], middles + reach_px[..., 2:]], -1)
    with torch.no_grad():
        targets, owners, ignored = _assign(middles, logits.sigmoid(), xyxy, people)
    positive = targets > 0
    owned = people.gather(1, owners[..., None].expand(-1, -1, people.shape[2]))[positive]
    weights = targets[positive]

    scores = binary_cross_entropy_with_logits(logits, targets, reduction="none")
    trust = torch.where(owned[:, QUALITY] == EXACT, 1, _ROUGH_BOX_WEIGHT)
    boxes = trust * (1 - _overlaps(xyxy[positive], owned[:, :4])[1])
    roles = cross_entropy(
        role_logits[positive], owned[:, ROLE].long(), ignore_index=-1, reduction="none"
    )
    total = (scores * (positive | ~ignored)).sum()
    total += (weights * (_BOX_WEIGHT * boxes + _ROLE_WEIGHT * roles)).sum()
    return total / weights.sum().clamp(min=len(people))


def _assign(
    middles: torch.Tensor, scores: torch.Tensor, xyxy: torch.Tensor, people: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """For each (batch, cell): the score to learn, whose it is, and whether it is ignored."""
    boxes, quality = people[:, :, None, :4], people[:, :, None, QUALITY]
    halves = ((boxes[..., 2:] - boxes[..., :2]) / 2).clamp(min=0.6 * STRIDE_PX)
    offsets = (middles - (boxes[..., :2] + boxes[..., 2:]) / 2) / halves  # (batch, N, cells, 2)
    inside = offsets.abs().amax(-1) < 1
    ious = _overlaps(xyxy[:, None], boxes)[0] * (inside & (quality >= ROUGH))
    fits = scores[:, None].sqrt() * ious**4 * (-offsets.square().sum(-1)).exp()
    fits *= fits >= fits.topk(_CELLS_A_PERSON).values[..., -1:]
    owners = (ious * (fits > 0)).argmax(1)
    fits *= owners[:, None] == torch.arange(people.shape[1], device=fits.device)[:, None]
    best = (ious * (fits > 0)).amax(-1, keepdim=True)
    best = torch.where(quality == ROUGH, _ROUGH_SCORE, best)
    targets = best * (fits / fits.amax(-1, keepdim=True).clamp(min=1e-20)).sqrt()
    return targets.amax(1), owners, (inside & (quality == IGNORED)).any(1)


def _overlaps(a: torch.Tensor, b: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """IoU and generalised IoU of boxes that broadcast together."""

    def area(starts: torch.Tensor, stops: torch.Tensor) -> torch.Tensor:
        sides = (stops - starts).clamp(min=0)
        return sides[..., 0] * sides[..., 1]

    (a1, a2), (b1, b2) = a.chunk(2, -1), b.chunk(2, -1)
    shared = area(a1.maximum(b1), a2.minimum(b2))
    union = area(a1, a2) + area(b1, b2) - shared + 1e-6
    hull = area(a1.minimum(b1), a2.maximum(b2)) + 1e-6
    return shared / union, shared / union - (hull - union) / hull
