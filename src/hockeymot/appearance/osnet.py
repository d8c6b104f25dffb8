"""torchreid's OSNet, from raw crops to unit vectors. The package's only importer of torch."""

import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from hockeymot.errors import InputError

with warnings.catch_warnings(action="ignore"):  # it warns of a ranking extension that we never use
    from torchreid.reid import models

# Channels of the first convolution, which tell the widths apart.
ARCHITECTURES = {16: "osnet_x0_25", 32: "osnet_x0_5", 48: "osnet_x0_75", 64: "osnet_x1_0"}
_FIRST_CONVOLUTION = "conv1.conv.weight"
_MOST_BYTES = 2**29  # ten times the widest OSNet with a classifier and its optimizer
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


class Embedder(nn.Module):
    """An OSNet with random weights, and the steps before and after it."""

    mean: Tensor
    std: Tensor

    def __init__(self, architecture: str) -> None:
        super().__init__()
        self.osnet = models.build_model(architecture, num_classes=1, pretrained=False)
        self.osnet.classifier = nn.Identity()  # so that training, too, gets the features
        self.register_buffer("mean", 255 * torch.tensor(_IMAGENET_MEAN).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(_IMAGENET_STD).view(3, 1, 1))

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, np.ndarray], source: str) -> "Embedder":
        """The OSNet that these tensors fill exactly; `source` names them in an error."""
        first = tensors.get(_FIRST_CONVOLUTION)
        if first is None or first.ndim != 4 or len(first) not in ARCHITECTURES:
            raise InputError(
                f"{source}: not an OSNet of width x0.25, x0.5, x0.75 or x1.0 "
                f"({_FIRST_CONVOLUTION} is missing or has another shape)"
            )
        architecture = ARCHITECTURES[len(first)]
        embedder = cls(architecture)
        if misfits := _misfits(tensors, embedder.tensors()):
            more = f", and {len(misfits) - 1} more" if len(misfits) > 1 else ""
            raise InputError(f"{source}: does not fit {architecture}: {misfits[0]}{more}")
        state = {name: torch.tensor(array) for name, array in tensors.items()}
        embedder.osnet.load_state_dict(state, strict=False)  # only the batch counters are absent
        return embedder

    def tensors(self) -> dict[str, np.ndarray]:
        return _essential(self.osnet.state_dict())

    def forward(self, crops: Tensor) -> Tensor:
        """(N, height, width, 3) BGR crops from 0 to 255 to (N, 512) unit vectors."""
        # Left as a channels-last view, the export would follow every pooling with a gather.
        rgb = crops.permute(0, 3, 1, 2).contiguous().flip(1).float()
        return nn.functional.normalize(self.osnet((rgb - self.mean) / self.std), dim=1)


def read_torchreid_file(path: Path) -> dict[str, np.ndarray]:
    """The checked tensors of a state dict or a torchreid checkpoint. Never runs the file's code."""
    too_large = InputError(f"{path}: not an OSNet: it unpacks to over {_MOST_BYTES >> 20} MB")
    if _unpacked_bytes(path) > _MOST_BYTES:
        raise too_large
    try:
        stored = _read_any(path)
    except Exception as error:  # an unpickler that is fed other bytes can raise anything
        raise InputError(
            f"{path}: not a weight file of plain tensors; it is damaged, or is a pickle that "
            f"would run code, and was not loaded ({type(error).__name__})"
        ) from error
    state = stored.get("state_dict", stored) if isinstance(stored, dict) else None
    if not isinstance(state, dict) or not all(
        isinstance(name, str) and _is_plain(value) for name, value in state.items()
    ):
        raise InputError(f"{path}: holds no state dict")
    if sum(4 * value.numel() for value in state.values()) > _MOST_BYTES:  # views may repeat one
        raise too_large
    # DataParallel, which torchreid trains under, prefixes every name.
    tensors = _essential({name.removeprefix("module."): value for name, value in state.items()})
    return Embedder.from_tensors(tensors, str(path)).tensors()


def _unpacked_bytes(path: Path) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return path.stat().st_size


def _is_plain(value: object) -> bool:
    if not isinstance(value, Tensor) or value.layout != torch.strided:
        return False
    return not (value.is_meta or value.is_quantized or value.is_nested or value.is_complex())


def _read_any(path: Path) -> object:
    if path.suffix == ".safetensors":
        return safetensors.torch.load_file(path)
    # torchreid's checkpoints hold their rank-1 score as a NumPy scalar, under either NumPy's name.
    scalar = np.float32(0).__reduce__()[0]
    harmless: list = [np.dtype, np.dtypes.Float32DType, np.dtypes.Float64DType]
    harmless += [(scalar, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")]
    with torch.serialization.safe_globals(harmless), warnings.catch_warnings(action="ignore"):
        return torch.load(path, map_location="cpu", weights_only=True)


def _essential(state: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    """Copies of the tensors that an embedding depends on."""
    return {
        name: value.detach().float().cpu().numpy().copy()
        for name, value in state.items()
        if not name.startswith("classifier.") and not name.endswith("num_batches_tracked")
    }


def _misfits(given: Mapping[str, np.ndarray], wanted: Mapping[str, np.ndarray]) -> list[str]:
    problems = []
    for name, array in wanted.items():
        if name not in given:
            problems.append(f"{name} is missing")
        elif given[name].shape != array.shape:
            problems.append(f"{name} has shape {given[name].shape}, not {array.shape}")
        elif not np.isfinite(given[name]).all():
            problems.append(f"{name} holds NaN or infinity")
    return problems + [f"{name} is unexpected" for name in given if name not in wanted]
