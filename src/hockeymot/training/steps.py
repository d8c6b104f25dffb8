"""One step of training, launched kernel by kernel or replayed from a CUDA graph."""

import gc
from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

Inputs = Mapping[str, np.ndarray | Tensor]
_STEPS_BEFORE_CAPTURE = 3  # they create Adam's state, cuBLAS's workspaces and compiled kernels


class Steps:
    """Adam's steps down a loss.

    Attributes:
        total: the sum of their losses, kept on the device so that no step waits for it.
    """

    def __init__(
        self,
        loss: Callable[[dict[str, Tensor]], Tensor],
        optimizer: torch.optim.Optimizer,
        gradient_limit: float | None,
    ) -> None:
        self._loss, self._optimizer, self._gradient_limit = loss, optimizer, gradient_limit
        (self._group,) = optimizer.param_groups
        self.total: Tensor = self._group["params"][0].new_zeros(())
        optimizer.zero_grad()

    def take(self, batch: Inputs, rate: float) -> None:
        self._group["lr"] = rate
        self._descend(self._tensors(batch))

    def _tensors(self, batch: Inputs) -> dict[str, Tensor]:
        return {name: torch.as_tensor(x, device=self.total.device) for name, x in batch.items()}

    def _descend(self, batch: dict[str, Tensor]) -> None:
        loss = self._loss(batch)
        loss.backward()
        if limit := self._gradient_limit:
            torch.nn.utils.clip_grad_norm_(self._group["params"], limit, foreach=True)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self.total += loss.detach()


class ReplayedSteps(Steps):
    """For batches of few shapes, and a loss that never waits for the device.

    Each shape gets a graph of the whole step. Its warm-up steps are real ones, and capturing runs
    nothing, so every batch is learnt from exactly once.
    """

    def __init__(
        self,
        loss: Callable[[dict[str, Tensor]], Tensor],
        optimizer: torch.optim.Optimizer,
        gradient_limit: float | None,
    ) -> None:
        super().__init__(loss, optimizer, gradient_limit)
        self._group["lr"] = torch.zeros_like(self.total)  # a graph would hold a number fixed
        self._stream = torch.cuda.Stream()
        # Graphs may share memory in any order, since nothing made in a step outlives it.
        self._pool = torch.cuda.graph_pool_handle()
        self._warmed: Counter[object] = Counter()
        self._graphs: dict[object, tuple[torch.cuda.CUDAGraph, dict[str, Tensor]]] = {}
        gc.collect()  # an earlier run's graph, freed during a capture, would break it

    def take(self, batch: Inputs, rate: float) -> None:
        self._group["lr"].fill_(rate)
        tensors = self._tensors(batch)
        shapes = tuple(tensor.shape for tensor in tensors.values())
        if self._warmed[shapes] < _STEPS_BEFORE_CAPTURE:
            self._warmed[shapes] += 1
            self._warm_up(tensors)
            return
        if shapes not in self._graphs:
            inputs = {name: tensor.clone() for name, tensor in tensors.items()}
            self._graphs[shapes] = self._capture(inputs), inputs
        graph, inputs = self._graphs[shapes]
        for name, tensor in tensors.items():
            inputs[name].copy_(tensor)
        graph.replay()

    def _warm_up(self, batch: dict[str, Tensor]) -> None:
        """On the stream that will be captured, which cannot be the default one."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            self._descend(batch)
        torch.cuda.current_stream().wait_stream(self._stream)

    def _capture(self, inputs: dict[str, Tensor]) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        # Fused Adam is the same either way, but demands the flag here and warns of it elsewhere.
        self._group["capturable"] = True
        with torch.cuda.graph(graph, self._pool, self._stream):
            self._descend(inputs)
        self._group["capturable"] = False
        return graph
