"""What the networks are trained to minimise."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid, smooth_l1_loss

from hockeymot.graph.hypotheses import BOX, BOX_UNIT, LINK, REPORT


def focal_loss(
    logits: Tensor, linked: Tensor, alpha: float, gamma: float, real: Tensor | None = None
) -> Tensor:
    """Equation 13: (L, E) logits against (E,) truths, summed over steps and `real` edges."""
    towards_truth = logits * torch.where(linked, 1.0, -1.0)
    weight = torch.where(linked, alpha, 1 - alpha)
    if real is not None:
        weight = weight * real
    log_right = logsigmoid(towards_truth)
    return -(weight * (gamma * (log_right - towards_truth)).exp() * log_right).sum()


def link_losses(outputs: Tensor, members: Tensor, right: Tensor) -> Tensor:
    """(nodes,) how far each node's softmax over its rows is from the rows that are `right`."""
    logits = outputs[:, LINK][members]
    padding = members == members[:, :1]
    padding[:, 0] = False
    logits = logits.masked_fill(padding, -1e4)
    total = logits.logsumexp(1)
    # A softmax ignores a common shift. Unchecked, that grows until it drowns the other outputs.
    return total - logits.masked_fill(~right, -1e4).logsumexp(1) + 1e-4 * total.square()


def box_losses(outputs: Tensor, offsets: Tensor, owned: Tensor) -> tuple[Tensor, Tensor]:
    """(rows,) each: the errors of the box correction, and of the verdict on reporting it.

    `offsets` is the true correction where a row's box is `owned` by a player. The box is worth
    reporting if, once corrected, it would match his label.
    """
    moved = BOX_UNIT * outputs[:, BOX:]
    error = smooth_l1_loss(moved, offsets, reduction="none", beta=0.005).sum(1) * owned
    with torch.no_grad():
        (centre, size), (true_centre, true_size) = (
            (x[:, :2], 1 + x[:, 2:]) for x in (moved, offsets)
        )
        high = torch.minimum(centre + size / 2, true_centre + true_size / 2)
        shared = (
            (high - torch.maximum(centre - size / 2, true_centre - true_size / 2)).clamp(0).prod(1)
        )
        iou = shared / (size.prod(1).abs() + true_size.prod(1) - shared + 1e-9)
        worth = owned * ((iou - 0.5) * 20 + 0.5).clamp(0, 1)
    return error, binary_cross_entropy_with_logits(outputs[:, REPORT], worth, reduction="none")
