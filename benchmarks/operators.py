"""Recording the operators that torch runs. On CUDA each is about one kernel."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode


class Operators(TorchDispatchMode):
    """`calls` holds (operator, args, kwargs, result) for all but those that only make a view."""

    def __init__(self) -> None:
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        is_view = operator.is_view or operator is torch.ops.aten._unsafe_view.default
        if operator.namespace == "aten" and not is_view:
            self.calls.append((operator, args, kwargs or {}, result))
        return result
