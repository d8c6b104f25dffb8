"""`last.safetensors`: all that training needs to go on, on any device."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import torch

from hockeymot.checkpoints import Provenance, load_checkpoint
from hockeymot.errors import InputError
from hockeymot.settings import parse


@dataclass
class Progress:
    epochs: Annotated[int, msgspec.Meta(ge=0)]
    best_score: float | None


def moments_of(optimizer: torch.optim.Optimizer) -> dict[str, np.ndarray]:
    return {
        f"optimizer.{index}.{name}": value.cpu().numpy()
        for index, state in optimizer.state_dict()["state"].items()
        for name, value in state.items()
    }


def resume(
    path: Path, provenance: Provenance, network: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> Progress:
    checkpoint = load_checkpoint(path)
    if checkpoint.provenance != provenance:
        raise InputError(f"{path} was trained on other clips, cues or weights; choose another out=")
    checkpoint.load_into(network)
    for index, parameter in enumerate(network.parameters()):
        if stored := checkpoint.part(f"optimizer.{index}."):
            optimizer.state[parameter] = _adam_state(path, stored, parameter)
    return parse(Progress, checkpoint.progress, str(path))


def _adam_state(
    path: Path, stored: dict[str, np.ndarray], parameter: torch.Tensor
) -> dict[str, torch.Tensor]:
    # Fused Adam ignores sizes and strides, so a moment must lie in memory as its parameter does.
    state = {name: torch.empty_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
    state["step"] = parameter.new_empty((), dtype=torch.float32)
    if {k: v.shape for k, v in stored.items()} != {k: v.shape for k, v in state.items()}:
        raise InputError(f"{path}: the optimiser's state does not fit the network")
    return {name: value.copy_(torch.tensor(stored[name])) for name, value in state.items()}
