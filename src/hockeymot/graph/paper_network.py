"""The paper's message-passing network (Prakash et al. 2024, equations 6 to 10 and Table I)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear
from torch_geometric.nn import MessagePassing

from hockeymot.graph.frame_pairs import PairFeatures, PaperModel
from hockeymot.runtime import Exportable


def gelu_layers(*sizes: int) -> nn.Sequential:
    return nn.Sequential(*(part for io in pairwise(sizes) for part in (nn.Linear(*io), nn.GELU())))


class MessageStep(MessagePassing):
    """One edge update and one node update.

    Both start with a linear layer over concatenated inputs. Its node parts are applied to each
    node once and then gathered, instead of once for each of the node's edges.
    """

    def __init__(self, model: PaperModel) -> None:
        super().__init__(aggr=None, node_dim=0)
        node, edge = self.sizes = model.node_encoder[-1], model.edge_encoder[-1]
        self.edge_in = nn.Linear(2 * node + edge, model.edge_update_hidden)
        self.edge_out = nn.Linear(model.edge_update_hidden, edge)
        self.node_in = nn.Linear(node + edge, model.node_update_hidden)
        self.node_out = nn.Linear(model.node_update_hidden, node)

    def update_edges(self, nodes: Tensor, edges: Tensor, edge_index: Tensor) -> Tensor:
        """Equation 8."""
        of_target, of_source, of_edge = self.edge_in.weight.split([self.sizes[0], *self.sizes], 1)
        ends = (linear(nodes, of_source), linear(nodes, of_target, self.edge_in.bias))
        return self.edge_updater(edge_index, end=ends, edges=edges, of_edge=of_edge)

    def edge_update(self, end_i: Tensor, end_j: Tensor, edges: Tensor, of_edge: Tensor) -> Tensor:
        return gelu(self.edge_out(gelu((end_i + end_j).addmm_(edges, of_edge.T))))

    def forward(self, nodes: Tensor, edges: Tensor, edge_index: Tensor) -> Tensor:
        """Equation 9."""
        of_source, of_edge = self.node_in.weight.split(list(self.sizes), 1)
        sender = linear(nodes, of_source, self.node_in.bias)
        return self.propagate(edge_index, sender=sender, edges=edges, of_edge=of_edge)

    def message(self, sender_j: Tensor, edges: Tensor, of_edge: Tensor) -> Tensor:
        return gelu(self.node_out(gelu(sender_j.addmm_(edges, of_edge.T))))

    def aggregate(self, inputs: Tensor, index: Tensor, sender: Tensor) -> Tensor:
        # A sum by whole rows: PyG's own exports to an element-wise scatter that is far slower.
        return inputs.new_zeros(sender.shape[0], inputs.shape[1]).index_add_(0, index, inputs)


class PaperNetwork(nn.Module):
    def __init__(self, features: PairFeatures) -> None:
        super().__init__()
        self.features = features
        model = features.model
        self.node_encoder = gelu_layers(features.node_size, *model.node_encoder)
        self.edge_encoder = gelu_layers(features.edge_size, *model.edge_encoder)
        distinct = 1 if model.shared_steps else model.steps
        self.steps = nn.ModuleList(MessageStep(model) for _ in range(distinct))
        self.classifier = gelu_layers(model.edge_encoder[-1], model.classifier_hidden)
        self.classifier.append(nn.Linear(model.classifier_hidden, 1))

    def forward(self, nodes: Tensor, edges: Tensor, edge_index: Tensor) -> Tensor:
        """(L, E) logits: each edge's after each step."""
        history, _ = self.pass_messages(self.node_encoder(nodes), edges, edge_index, False)
        return self.classifier(torch.stack(history)).squeeze(2)  # equation 10

    def pass_messages(
        self, nodes: Tensor, edges: Tensor, edge_index: Tensor, last_nodes: bool
    ) -> tuple[list[Tensor], Tensor]:
        """The edges after each step, and the nodes. No edge depends on the last node update."""
        history = [self.edge_encoder(edges)]  # equation 7
        count = self.features.model.steps
        for number in range(count):
            step = self.steps[number % len(self.steps)]
            assert isinstance(step, MessageStep)
            history.append(step.update_edges(nodes, history[-1], edge_index))
            if last_nodes or number < count - 1:
                nodes = step(nodes, history[-1], edge_index)
        return history[1:], nodes


class LinkProbabilities(nn.Module):
    """The network as tracking runs it: (E,) probabilities after the last step."""

    def __init__(self, network: PaperNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, nodes: Tensor, edges: Tensor, edge_index: Tensor, carried: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """`carried` (Algorithm 1) holds learned embeddings for some nodes, and NaN for the rest.

        With it, the nodes' new embeddings are returned too.
        """
        nodes = self.network.node_encoder(nodes)
        carry = carried is not None
        if carried is not None:
            nodes = torch.where(carried.isnan(), nodes, carried)
        history, nodes = self.network.pass_messages(nodes, edges, edge_index, last_nodes=carry)
        probabilities = self.network.classifier(history[-1]).squeeze(1).sigmoid()
        return (probabilities, nodes) if carry else (probabilities,)

    def exportable(self, carry: bool) -> Exportable:
        features = self.network.features
        example = {
            "nodes": torch.zeros(5, features.node_size),
            "edges": torch.zeros(12, features.edge_size),
            "edge_index": torch.zeros(2, 12, dtype=torch.long),
        }
        if carry:
            example["carried"] = torch.zeros(5, features.model.node_encoder[-1])
        return Exportable(self, example, dict.fromkeys(example, (0,)) | {"edge_index": (1,)})
