"""What the networks are trained to minimise."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid


def focal_loss(logits: Tensor, linked: Tensor, alpha: float, gamma: float) -> Tensor:
    """Equation 13: (L, E) logits against (E,) truths, summed over steps and edges."""
    towards_truth = torch.where(linked, logits, -logits)
    weight = torch.where(linked, alpha, 1 - alpha)
    return -(weight * (gamma * logsigmoid(-towards_truth)).exp() * logsigmoid(towards_truth)).sum()
