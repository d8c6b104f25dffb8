"""A Hugging Face model's folder, kept from reaching for anything outside itself."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import huggingface_hub
import msgspec

from hockeymot.errors import InputError

_SETTINGS = ("*config.json", "*.index.json")
_FILES = (*_SETTINGS, "model*.safetensors")
_ONLY_TEXT = ("_name_or_path", "id2label", "label2id")
# Settings can name a backbone's repository, a file anywhere, a pickle, or kernels to fetch and run.
_ELSEWHERE = re.compile(r"[/\\:]|^\.\.?$|\.(bin|pt|pth|pkl)$")


def model_folder(name: str) -> Path:
    """The checked folder of this name, or else the download of the hub's model of this name."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        for path in (
            path for pattern in (*_SETTINGS, "*.safetensors") for path in folder.glob(pattern)
        ):
            if not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
                raise InputError(
                    f"{path} is a link out of its folder, or no file; put a copy there"
                )
    else:
        folder = Path(huggingface_hub.snapshot_download(name, allow_patterns=list(_FILES)))
    for path in (path for pattern in _SETTINGS for path in folder.glob(pattern)):
        for setting, text in _texts("", msgspec.json.decode(path.read_bytes())):
            if _ELSEWHERE.search(text):
                raise InputError(
                    f"{path}: {setting!r} is {text!r}; a model may name only its own safetensors"
                )
    return folder


@contextmanager
def offline() -> Iterator[None]:
    """Even for a local folder, transformers asks the hub whether a backbone is a repository."""
    with (
        patch.object(huggingface_hub.constants, "HF_HUB_OFFLINE", True),
        patch.object(huggingface_hub.HfApi, "repo_exists", return_value=False),
    ):
        yield


def _texts(setting: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield setting, value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(setting, item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name not in _ONLY_TEXT:
                yield from _texts(name, item)
