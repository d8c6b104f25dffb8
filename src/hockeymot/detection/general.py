"""General-purpose detectors: torchvision's Faster R-CNN, and models from Hugging Face.

They know no roles, and they find the bench and the crowd too.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hockeymot.detection.cells import LEAST_SCORE, Found
from hockeymot.detection.hub import model_folder, offline
from hockeymot.errors import InputError
from hockeymot.files import fingerprint

_PEOPLE = re.compile(
    r"\b(person|people|human|pedestrian|player|skater|goalie|goalkeeper|goaltender|referee"
    r"|official|linesman)s?\b"
)
_CHOICES = (
    "choose hockey, fasterrcnn, a .safetensors file, or a Hugging Face model's name or folder"
)

Predict = Callable[[np.ndarray], dict[str, torch.Tensor]]
"""From an RGB picture to its `boxes`, `scores` and `labels`."""


@dataclass(frozen=True)
class GeneralDetector:
    predict: Predict
    people_labels: list[int]
    identity: str

    def detect(self, pictures: Sequence[np.ndarray]) -> list[Found]:
        return [self._people(picture) for picture in pictures]

    def _people(self, picture: np.ndarray) -> Found:
        with torch.inference_mode():
            result = self.predict(np.ascontiguousarray(picture[..., ::-1]))
        xyxy, scores, labels = (result[k].cpu().numpy() for k in ("boxes", "scores", "labels"))
        rows = np.flatnonzero(np.isin(labels, self.people_labels) & (scores >= LEAST_SCORE))
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        limits = np.tile(picture.shape[1::-1], 2)
        return Found(xyxy[rows].astype(float).clip(0, limits), scores[rows].astype(float), None)


def load_general_detector(name: str, device: str, threads: int) -> GeneralDetector:
    if threads:
        torch.set_num_threads(threads)
    load = _faster_rcnn if name == "fasterrcnn" else _from_hub
    model, predict, labels, settings = load(name, device)
    people = [k for k, label in labels.items() if _PEOPLE.search(label.lower().replace("_", " "))]
    if not people:
        some = ", ".join(list(labels.values())[:8])
        raise InputError(f"detector={name} has no class for people or players; it knows {some}")
    weights = (tensor.float().numpy() for tensor in model.state_dict().values())
    identity = fingerprint(Path(__file__), settings, str(people), *weights)[:16]
    model.eval().to(device)
    return GeneralDetector(predict, people, identity)


def _faster_rcnn(name: str, device: str) -> tuple[torch.nn.Module, Predict, dict[int, str], str]:
    from torchvision.models import detection

    weights = detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1
    try:
        model = detection.fasterrcnn_resnet50_fpn(weights=weights, progress=False)
    except (OSError, RuntimeError) as error:  # no network; a damaged file
        raise InputError(
            f"detector={name}: could not get {weights.url} ({_cause(error)}); put that file in "
            f"{Path(torch.hub.get_dir(), 'checkpoints')}, or use detector=hockey"
        ) from error

    def predict(rgb: np.ndarray) -> Any:
        return model([torch.from_numpy(rgb).to(device).permute(2, 0, 1) / 255])[0]

    return model, predict, dict(enumerate(weights.meta["categories"])), name


def _from_hub(name: str, device: str) -> tuple[torch.nn.Module, Predict, dict[int, str], str]:
    if not Path(name).expanduser().is_dir() and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise InputError(f"detector={name}: {_CHOICES}")
    try:
        import transformers
    except ImportError as error:
        raise InputError(f"detector={name} needs `pip install '.[hub]'`") from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        source = str(model_folder(name))
        with offline():
            processor = transformers.AutoImageProcessor.from_pretrained(
                source, trust_remote_code=False
            )
            model, report = transformers.AutoModelForObjectDetection.from_pretrained(
                source,
                trust_remote_code=False,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
            )
    except InputError:
        raise
    except Exception as error:  # the types depend on the hub's client and on the model
        raise InputError(
            f"detector={name}: could not load an object-detection model with safetensors weights "
            f"({_cause(error)}); {_CHOICES}"
        ) from error
    if missing := sorted(report["missing_keys"]):  # which would be left random
        raise InputError(
            f"detector={name}: its weights lack {missing[0]}; it is not trained to detect"
        )

    def predict(rgb: np.ndarray) -> Any:
        inputs = processor(images=rgb, input_data_format="channels_last", return_tensors="pt")
        outputs = model(**inputs.to(device))
        return processor.post_process_object_detection(outputs, LEAST_SCORE, [rgb.shape[:2]])[0]

    return model, predict, model.config.id2label, processor.to_json_string()


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
