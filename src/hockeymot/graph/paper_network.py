"""The paper's message-passing network (Prakash et al. 2024, equations 6 to 10 and Table I)."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu
from torch_geometric.nn import MessagePassing

from hockeymot.graph.frame_pairs import PairFeatures, PaperModel
from hockeymot.runtime import Exportable


def gelu_layers(*sizes: int) -> nn.Sequential:
    return nn.Sequential(*(part for io in pairwise(sizes) for part in (nn.Linear(*io), nn.GELU())))


def by_columns(layers: nn.Sequential, columns: Tensor) -> Tensor:
    """Apply layers to (features, E) columns. Six numbers are too few to vectorise along."""
    for layer in layers:
        if isinstance(layer, nn.Linear):
            columns = torch.addmm(layer.bias[:, None], layer.weight, columns)
        else:
            columns = layer(columns)
    return columns


class StepWeights(NamedTuple):
    """A step's weights as its products need them, laid out once for all steps that share them."""

    of_target: Tensor
    of_source: Tensor
    of_edge: Tensor
    edge_bias: Tensor
    of_sender: Tensor
    of_sent_edge: Tensor
    of_message: Tensor


class MessageStep(MessagePassing):
    """One edge update and one node update. Edges go in as rows and come out as columns.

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

    def weights(self) -> StepWeights:
        node, edge = self.sizes
        target, source, own = self.edge_in.weight.T.contiguous().split([node, node, edge])
        sender, sent = self.node_in.weight.T.contiguous().split([node, edge])
        bias = self.edge_out.bias[:, None]
        return StepWeights(target, source, own, bias, sender, sent, self.node_out.weight.T)

    def update_edges(
        self, nodes: Tensor, edges: Tensor, edge_index: Tensor, weights: StepWeights
    ) -> Tensor:
        ends = nodes @ weights.of_source, torch.addmm(self.edge_in.bias, nodes, weights.of_target)
        return self.edge_updater(edge_index, end=ends, edges=edges, weights=weights)

    def edge_update(
        self, end_i: Tensor, end_j: Tensor, edges: Tensor, weights: StepWeights
    ) -> Tensor:
        """Equation 8."""
        hidden = gelu(end_i.add_(end_j).addmm_(edges, weights.of_edge))
        return gelu(torch.addmm(weights.edge_bias, self.edge_out.weight, hidden.T))

    def forward(
        self, nodes: Tensor, edges: Tensor, edge_index: Tensor, weights: StepWeights
    ) -> Tensor:
        sender = torch.addmm(self.node_in.bias, nodes, weights.of_sender)
        return self.propagate(edge_index, sender=sender, edges=edges, weights=weights)

    def message(self, sender_j: Tensor, edges: Tensor, weights: StepWeights) -> Tensor:
        """A term of equation 9."""
        hidden = gelu(sender_j.addmm_(edges, weights.of_sent_edge))
        return gelu(torch.addmm(self.node_out.bias, hidden, weights.of_message))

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
        return by_columns(self.classifier, torch.cat(history, 1)).view(len(history), -1)  # eq. 10

    def pass_messages(
        self, nodes: Tensor, edges: Tensor, edge_index: Tensor, last_nodes: bool
    ) -> tuple[list[Tensor], Tensor]:
        """The (features, E) edges after each step, and the nodes. No edge needs the last nodes."""
        edges = by_columns(self.edge_encoder, edges.T).T  # equation 7
        steps = [(step, step.weights()) for step in self.steps if isinstance(step, MessageStep)]
        history, count = [], self.features.model.steps
        for number in range(count):
            step, weights = steps[number % len(steps)]
            history.append(step.update_edges(nodes, edges, edge_index, weights))
            edges = history[-1].T
            if last_nodes or number < count - 1:
                nodes = step(nodes, edges, edge_index, weights)
        return history, nodes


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
        probabilities = by_columns(self.network.classifier, history[-1]).squeeze(0).sigmoid()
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
