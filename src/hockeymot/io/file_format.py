"""The `format` settings: what a file of boxes cannot tell about itself."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from msgspec import Meta

Kind = Literal["detections", "labels", "results"]
BoxLayout = Literal["xywh", "xyxy", "cxcywh"]
Units = Literal["pixels", "fractions"]
Classes = Literal["auto", "all", "mot17", "mot20"] | tuple[int, ...]


@dataclass(frozen=True)
class OwnFormat:
    """Where one kind of file differs from the others."""

    boxes: BoxLayout | None = None
    units: Units | None = None
    first_frame: Literal[0, 1] | None = None


@dataclass(frozen=True)
class FileFormat:
    """The defaults are MOTChallenge's. `configs/format/motchallenge.yaml` explains each."""

    boxes: BoxLayout = "xywh"
    units: Units = "pixels"
    first_frame: Literal[0, 1] | None = None
    full_score: Annotated[float, Meta(gt=0)] | None = 1.0
    zero_flag: Literal["auto", "ignore", "keep"] = "auto"
    classes: Classes = "auto"
    detections: OwnFormat = OwnFormat()
    labels: OwnFormat = OwnFormat()
    results: OwnFormat = OwnFormat()

    def own(self, kind: Kind) -> OwnFormat:
        return getattr(self, kind)

    def of(self, kind: Kind) -> "FileFormat":
        """The settings that hold for this kind of file."""
        return replace(self, **{k: v for k, v in vars(self.own(kind)).items() if v is not None})


def advice(kind: Kind, setting: str, value: object) -> str:
    return f"set format.{kind}.{setting}={value}, or format.{setting}={value} for all files"
