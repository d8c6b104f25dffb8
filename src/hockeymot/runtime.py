"""Running a torch network on NumPy arrays: ONNX Runtime on the CPU, torch on CUDA.

A network is exported once and cached, so later runs on the CPU never import torch.
"""

from __future__ import annotations

import ctypes
import logging
import os
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from hockeymot.errors import InputError
from hockeymot.files import fingerprint
from hockeymot.io.cache import announce_preparing, read_program, write_program

if TYPE_CHECKING:
    import onnx
    import torch

Device = Literal["auto", "cpu", "cuda"]
Network = Callable[[dict[str, np.ndarray]], list[np.ndarray]]
"""Named inputs to outputs."""
Weights = Mapping[str, np.ndarray]
_WEIGHTS_FILE = "weights"  # only ever in memory: each array as float32, in the order of their names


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
    build: Callable[[], Exportable],
    key: str,
    device: Device = "cpu",
    threads: int = 1,
    weights: Weights | None = None,
) -> Network:
    """The network that `build` makes, ready to run.

    Args:
        key: must change with the code that defines the network, and without `weights` with its
            weights too.
        threads: 0 uses every core.
        weights: the module's whole state. With it, one export serves all weights of these shapes.
            Any other shapes come to `build`, which should refuse them.
    """
    if resolve_device(device) == "cuda":
        network = build()
        return partial(run_in_torch, network.module.eval().cuda(), half=network.half)
    shapes = sorted((name, value.shape) for name, value in (weights or {}).items())
    key = fingerprint(key, repr(shapes), Path(__file__))
    if (model := read_program("networks", key)) is None:
        network = build()
        announce_preparing()
        write_program("networks", key, model := export(network, with_weights=weights is None))
    return open_exported(model, threads, weights)


def run_in_torch(
    module: torch.nn.Module, inputs: dict[str, np.ndarray], half: bool = False
) -> list[np.ndarray]:
    import torch

    device = next(module.parameters()).device
    with torch.inference_mode(), torch.autocast(device.type, torch.float16, enabled=half):
        output = module(**{name: torch.tensor(x, device=device) for name, x in inputs.items()})
    outputs = output if isinstance(output, tuple) else (output,)
    return [(y.float() if y.dtype == torch.float16 else y).cpu().numpy() for y in outputs]


def export(network: Exportable, with_weights: bool = True) -> bytes:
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
            optimize=with_weights,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto if with_weights else _without_weights(program, network.module)
    return model.SerializeToString()


def _without_weights(program: torch.onnx.ONNXProgram, module: torch.nn.Module) -> onnx.ModelProto:
    """The optimised model, which looks for its weights in `_WEIGHTS_FILE`."""
    import onnx

    graph, weights = program.model.graph, sorted(module.state_dict().items())
    inputs, offset = len(graph.inputs), 0
    for name, _ in weights:  # as inputs they are unknown, so the optimiser builds on none of them
        if (value := graph.initializers.pop(name, None)) is not None:
            value.const_value = None
            graph.inputs.append(value)
    program.optimize()
    model = program.model_proto
    del model.graph.input[inputs:]
    for name, weight in weights:
        stored = model.graph.initializer.add(name=name, dims=weight.shape)
        stored.data_type, stored.data_location = onnx.TensorProto.FLOAT, onnx.TensorProto.EXTERNAL
        place = {"location": _WEIGHTS_FILE, "offset": offset, "length": 4 * weight.numel()}
        for key, text in place.items():
            stored.external_data.add(key=key, value=str(text))
        offset += 4 * weight.numel()
    return model


def open_exported(model: bytes, threads: int = 1, weights: Weights | None = None) -> Network:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # on Linux the call below comes too late
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if weights:
        packed = b"".join(weights[name].astype("<f4").tobytes() for name in sorted(weights))
        options.add_external_initializers_from_files_in_memory(
            [_WEIGHTS_FILE], [packed], [len(packed)]
        )
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return partial(session.run, [output.name for output in session.get_outputs()])
