"""The network behind `tracker=paper`: the paper's own, or one from a user's package."""

from functools import partial

from torch import Tensor, nn

from hockeymot.errors import InputError
from hockeymot.extensions import find_part
from hockeymot.graph.frame_pairs import PairFeatures
from hockeymot.graph.paper_network import LinkProbabilities, PaperNetwork
from hockeymot.runtime import Network, run_in_torch


def build_network(features: PairFeatures) -> nn.Module:
    """A module from (nodes, edges, edge_index) to (steps, E) logits, whose last row decides."""
    model = features.model
    if model.network == "paper":
        return PaperNetwork(features)
    make = find_part("networks", model.network, {})
    return make(features.node_size, features.edge_size, model.steps, **model.options)


def as_it_stands(network: nn.Module, carry_embeddings: bool) -> Network:
    """The network as tracking runs it, in torch and on whichever device it is."""
    if isinstance(network, PaperNetwork):
        return partial(run_in_torch, LinkProbabilities(network).eval())
    if carry_embeddings:
        raise InputError("tracker.carry_embeddings=true needs model.network=paper")
    return partial(run_in_torch, _LastStep(network).eval())


class _LastStep(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, nodes: Tensor, edges: Tensor, edge_index: Tensor) -> Tensor:
        return self.network(nodes, edges, edge_index)[-1].sigmoid()
