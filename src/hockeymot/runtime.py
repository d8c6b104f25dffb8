"""Running a torch network on NumPy arrays: ONNX Runtime on the CPU, torch on CUDA.

A network is exported once and cached, so later runs on the CPU never import torch.
"""

from __future__ import annotations

import ctypes
import logging
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from hockeymot.errors import InputError
from hockeymot.io.files import cache_folder, fingerprint, whole_file

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

Device = Literal["auto", "cpu", "cuda"]
Network = Callable[[dict[str, np.ndarray]], list[np.ndarray]]
"""Named inputs to outputs."""


class Exportable(NamedTuple):
    """A module, example arguments of its `forward` by name, and which of their axes vary.

    `half` allows half precision on CUDA.
    """

    module: torch.nn.Module
    example: Mapping[str, torch.Tensor]
    varying_axes: Mapping[str, tuple[int, ...]]
    half: bool = False


def resolve_device(device: Device) -> Literal["cpu", "cuda"]:
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"device={device}: choose auto, cpu or cuda")
    if device != "cpu" and _has_cuda():
        return "cuda"
    if device == "cuda":
        raise InputError("device=cuda, but no CUDA device is available; use device=cpu")
    return "cpu"


def _has_cuda() -> bool:
    try:  # without a driver, spare the seconds that importing torch takes
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def load_network(
    build: Callable[[], Exportable], key: str, device: Device = "cpu", threads: int = 1
) -> Network:
    """The network that `build` makes, ready to run.

    `key` must change with the weights and with the code that defines the network.
    `threads=0` uses every core.
    """
    if resolve_device(device) == "cuda":
        network = build()
        return partial(run_in_torch, network.module.eval().cuda(), half=network.half)
    path = cache_folder("networks") / f"{fingerprint(key, Path(__file__))}.onnx"
    if not path.exists():
        log.info("Preparing a network. This happens once, and may take a minute.")
        with whole_file(path) as scratch:
            scratch.write_bytes(export(build()))
    return open_exported(path.read_bytes(), threads)


class LiveNetwork:
    """A network in training, which can be run on the CPU as it stands without a new export."""

    def __init__(self, network: Exportable) -> None:
        import onnx

        self._module = network.module
        # Unoptimised, so that each parameter is still there under its own name.
        self._model = onnx.load_from_string(export(network, optimize=False))

    def snapshot(self) -> Network:
        from onnx.numpy_helper import from_array

        weights = self._module.state_dict()
        for stored in self._model.graph.initializer:
            if stored.name in weights:
                stored.CopyFrom(from_array(weights[stored.name].cpu().numpy(), stored.name))
        return open_exported(self._model.SerializeToString())


def run_in_torch(
    module: torch.nn.Module, inputs: dict[str, np.ndarray], half: bool = False
) -> list[np.ndarray]:
    import torch

    device = next(module.parameters()).device
    with torch.inference_mode(), torch.autocast(device.type, torch.float16, enabled=half):
        output = module(**{name: torch.tensor(x, device=device) for name, x in inputs.items()})
    outputs = output if isinstance(output, tuple) else (output,)
    return [(y.float() if y.dtype == torch.float16 else y).cpu().numpy() for y in outputs]


def export(network: Exportable, optimize: bool = True) -> bytes:
    """The network as a serialised ONNX model."""
    import torch

    shapes = {
        name: dict.fromkeys(network.varying_axes.get(name, ()), torch.export.Dim.DYNAMIC)
        for name in network.example
    }
    for chatty in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.module.eval(),
            kwargs=dict(network.example),
            input_names=list(network.example),
            dynamic_shapes=shapes,
            opset_version=20,
            dynamo=True,
            optimize=optimize,
            verbose=False,
        )
    assert program is not None
    return program.model_proto.SerializeToString()


def open_exported(model: bytes, threads: int = 1) -> Network:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return partial(session.run, [output.name for output in session.get_outputs()])
