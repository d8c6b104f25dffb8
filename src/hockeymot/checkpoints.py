"""A network's weights, with what they were trained on and what they need."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np

from hockeymot.detections import Cue
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.io.weights import read_weights, write_weights

BEST, LAST = "best.safetensors", "last.safetensors"  # in a training run's folder

Module = TypeVar("Module")


@dataclass(frozen=True)
class Provenance:
    """What a checkpoint records beside its weights.

    Attributes:
        model: the settings that rebuild the network.
        cues: those that it was trained with.
        encoder: the identity of the one appearance encoder that it accepts; None for any.
        position_units: what its position inputs are measured in.
    """

    tracker: Annotated[str, msgspec.Meta(pattern=r"\A\w{1,40}\Z")]
    model: dict[str, Any]
    cues: tuple[Cue, ...]
    encoder: str | None
    position_units: Literal["metres", "picture_heights", "box_heights", "none"]
    training_clips: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """`progress` and the arrays outside `network.` are what training needs to resume."""

    path: Path
    provenance: Provenance
    arrays: dict[str, np.ndarray]
    progress: dict[str, Any]

    def part(self, prefix: str) -> dict[str, np.ndarray]:
        return {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}

    def fingerprint(self, prefix: str) -> str:
        return fingerprint(*(part for named in sorted(self.part(prefix).items()) for part in named))

    def build(self, make: Callable[[], Module], prefix: str = "network.") -> Module:
        """The network of `make` with these weights.

        It is first made without memory, since a small file can describe a network of any size.
        """
        import torch

        with torch.device("meta"):
            self._check_fit(make(), prefix)
        self.load_into(network := make(), prefix)
        return network

    def load_into(self, module: Any, prefix: str = "network.") -> None:
        import torch

        self._check_fit(module, prefix)
        module.load_state_dict({k: torch.tensor(v) for k, v in self.part(prefix).items()})

    def _check_fit(self, module: Any, prefix: str) -> None:
        wanted = {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
        if wanted != {name: array.shape for name, array in self.part(prefix).items()}:
            raise InputError(f"{self.path}: the weights do not fit the network they name")


def save_checkpoint(
    path: Path,
    provenance: Provenance,
    arrays: Mapping[str, np.ndarray],
    progress: Mapping[str, Any],
) -> None:
    write_weights(path, arrays, {"provenance": provenance, "progress": progress})


def save_compact(path: Path, provenance: Provenance, network: Any) -> None:
    """A torch network's weights alone, with all but its vectors in half precision."""
    arrays = {
        f"network.{name}": (value.half() if value.ndim > 1 else value).cpu().numpy()
        for name, value in network.state_dict().items()
    }
    save_checkpoint(path, provenance, arrays, {})


def load_checkpoint(path: Path, tracker: str | None = None) -> Checkpoint:
    arrays, description = read_weights(path)
    try:
        provenance = msgspec.convert(description["provenance"], Provenance)
        progress = dict(description["progress"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a hockeymot tracker checkpoint") from error
    if tracker not in (None, provenance.tracker):
        raise InputError(f"{path} holds weights for tracker={provenance.tracker}, not {tracker}")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError(f"{path}: the weights hold NaN or infinity")
    return Checkpoint(path, provenance, arrays, progress)
