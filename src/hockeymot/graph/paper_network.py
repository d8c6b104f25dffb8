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


class FirstLayers(NamedTuple):
    """The first layers of a step's two updates, split by the part of the input that they meet."""

    of_nodes: Tensor  # (node, all three uses of a node)
    bias: Tensor
    of_edge_in_edge: Tensor  # (edge, hidden)
    of_edge_in_node: Tensor


class MessageStep(MessagePassing):
    """One edge update and one node update. Nodes are (N, features) and edges (features, E).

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

    def first_layers(self) -> FirstLayers:
        of_target, of_source, in_edge = self.edge_in.weight.T.split([self.sizes[0], *self.sizes])
        of_sender, in_node = self.node_in.weight.T.split(list(self.sizes))
        bias = torch.cat(
            [self.edge_in.bias, torch.zeros_like(self.edge_in.bias), self.node_in.bias]
        )
        of_nodes = torch.cat([of_target, of_source, of_sender], 1)
        return FirstLayers(of_nodes, bias, in_edge.contiguous(), in_node.contiguous())

    def forward(
        self,
        nodes: Tensor,
        edges: Tensor,
        edge_index: Tensor,
        first: FirstLayers,
        update_nodes: bool,
    ) -> tuple[Tensor, Tensor]:
        widths = [self.edge_in.out_features] * 2 + [self.node_in.out_features]
        parts = torch.addmm(first.bias, nodes, first.of_nodes).split(widths, 1)
        target, source, sender = (part.contiguous() for part in parts)
        edges = self.edge_updater(
            edge_index, end=(source, target), edges=edges, weight=first.of_edge_in_edge
        )
        if update_nodes:
            nodes = self.propagate(
                edge_index, sender=sender, edges=edges, weight=first.of_edge_in_node
            )
        return nodes, edges

    def edge_update(self, end_i: Tensor, end_j: Tensor, edges: Tensor, weight: Tensor) -> Tensor:
        """Equation 8."""
        hidden = gelu(end_i.add_(end_j).addmm_(edges.T, weight))
        return gelu(torch.addmm(self.edge_out.bias[:, None], self.edge_out.weight, hidden.T))

    def message(self, sender_j: Tensor, edges: Tensor, weight: Tensor) -> Tensor:
        """A term of equation 9."""
        return gelu(self.node_out(gelu(sender_j.addmm_(edges.T, weight))))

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
        edges = by_columns(self.edge_encoder, edges.T)  # equation 7
        steps = [
            (step, step.first_layers()) for step in self.steps if isinstance(step, MessageStep)
        ]
        history, count = [], self.features.model.steps
        for number in range(count):
            step, first = steps[number % len(steps)]
            nodes, edges = step(nodes, edges, edge_index, first, last_nodes or number < count - 1)
            history.append(edges)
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
