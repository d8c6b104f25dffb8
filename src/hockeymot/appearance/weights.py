"""Finding and reading OSNet weights. Only the first sight of a foreign file imports torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from hockeymot.appearance.crops import PREPROCESSING
from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.io.cache import read_arrays, sole_use, write_arrays
from hockeymot.io.weights import SHIPPED, read_weights, write_weights

HUB_REPOSITORY = "kaiyangzhou/osnet"
PAPER_FILE = "osnet_x1_0_imagenet.pth"
TORCHREID_CROP_SIZE = (256, 128)

CropSide = Annotated[int, msgspec.Meta(ge=16, le=512)]  # OSNet shrinks a crop 16 times


class _Description(msgspec.Struct):
    kind: Literal["osnet"]
    crop_size: tuple[CropSide, CropSide]
    provenance: dict[str, Any] = {}


@dataclass(frozen=True, eq=False)
class OSNetWeights:
    """An OSNet without its classifier.

    Attributes:
        tensors: float32 arrays under torchreid's names.
        crop_size: (height, width) in pixels of the crops that it was trained on.
        source: where it came from, for messages.
    """

    tensors: Mapping[str, np.ndarray]
    crop_size: tuple[int, int]
    source: str

    def identity(self) -> str:
        """A hash of all that decides an embedding, and of nothing else."""
        named = (part for name in sorted(self.tensors) for part in (name, self.tensors[name]))
        return fingerprint(PREPROCESSING, str(self.crop_size), *named)[:16]

    def write(self, path: Path, provenance: Mapping[str, Any]) -> None:
        write_weights(path, self.tensors, _Description("osnet", self.crop_size, dict(provenance)))


def load_osnet_weights(weights: str) -> OSNetWeights:
    """Read "shipped", "paper", "hub:FILE" of the author's repository, or a local file."""
    path = _locate(weights)
    if path.suffix == ".safetensors":
        tensors, description = read_weights(path)
        if description:
            return _described(tensors, description, path)
    key = fingerprint(path)
    with sole_use("encoders", key) as folder:
        if not (tensors := read_arrays(folder / key)):
            from hockeymot.appearance.osnet import read_torchreid_file

            write_arrays(folder / key, tensors := read_torchreid_file(path))
    return OSNetWeights(tensors, TORCHREID_CROP_SIZE, str(path))


def _described(
    tensors: dict[str, np.ndarray], description: dict[str, Any], path: Path
) -> OSNetWeights:
    try:
        crop_size = msgspec.convert(description, _Description).crop_size
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: not the weights of an appearance encoder ({error})") from error
    return OSNetWeights(tensors, crop_size, str(path))


def _locate(weights: str) -> Path:
    if weights == "shipped":
        return SHIPPED / "osnet.safetensors"
    if weights == "paper":
        return _download(PAPER_FILE)
    if weights.startswith("hub:"):
        return _download(weights.removeprefix("hub:"))
    path = Path(weights).expanduser()
    if not path.is_file():
        raise InputError(
            f"{weights}: no such file; "
            "appearance weights are shipped, colour, paper, hub:FILE or a file"
        )
    return path


def _download(name: str) -> Path:
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(HUB_REPOSITORY, name))
    except Exception as error:  # the types depend on the HTTP client of the hub's version
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"could not download {name} from huggingface.co/{HUB_REPOSITORY} ({cause}); "
            "fetch it another way and give its path, or use the shipped weights"
        ) from error
