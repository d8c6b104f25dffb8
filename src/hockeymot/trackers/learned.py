"""Running hypothesis networks: on the CPU, where a frame is done before a GPU would have begun."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING

from hockeymot import graph
from hockeymot.checkpoints import Checkpoint
from hockeymot.files import fingerprint
from hockeymot.graph.hypotheses import NetworkShape
from hockeymot.runtime import Network, Weights, load_network

if TYPE_CHECKING:
    from hockeymot.graph.hypothesis_network import HypothesisNetwork


def load_hypothesis_network(
    checkpoint: Checkpoint, prefix: str, features: int, shape: NetworkShape
) -> Network:
    def build() -> HypothesisNetwork:
        from hockeymot.graph.hypothesis_network import HypothesisNetwork

        return checkpoint.build(lambda: HypothesisNetwork(features, shape), prefix)

    return _open(build, features, shape, checkpoint.part(prefix))


def snapshot(network: HypothesisNetwork) -> Network:
    """A network in training, as it stands now."""
    weights = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    return _open(lambda: deepcopy(network).cpu(), network.features, network.shape, weights)


def _open(
    build: Callable[[], HypothesisNetwork], features: int, shape: NetworkShape, weights: Weights
) -> Network:
    key = fingerprint(
        Path(graph.__file__).with_name("hypothesis_network.py"), f"{features} {shape}"
    )
    return load_network(lambda: build().exportable(), key, weights=weights)
