"""Weight files: safetensors with a versioned JSON description. Loading one never runs code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from hockeymot.errors import InputError
from hockeymot.files import whole_file

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "weights"
# The last two come from number types that NumPy lacks, and from endlessly nested JSON.
_UNREADABLE = (SafetensorError, ValueError, KeyError, TypeError, AttributeError, RecursionError)


def write_weights(path: Path, arrays: Mapping[str, np.ndarray], description: object) -> None:
    # One key, since safetensors writes several in no fixed order and equal runs should be equal.
    header = msgspec.json.encode({"version": FORMAT_VERSION, "description": description}).decode()
    with whole_file(path) as scratch:
        packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        scratch.write_bytes(save(packed, {"hockeymot": header}))


def read_weights(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and their description, which is empty for a file that hockeymot did not write."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a weight file, such as its best.safetensors")
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            header = (file.metadata() or {}).get("hockeymot")
        if header is None:
            return arrays, {}
        stored = msgspec.json.decode(header)
        version, description = int(stored["version"]), dict(stored["description"])
    except _UNREADABLE as error:
        raise InputError(f"{path}: not a readable safetensors weight file ({error})") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path}: format version {version} needs a newer hockeymot")
    return arrays, description
