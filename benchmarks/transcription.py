"""The paper's equations 6 to 10 written down plainly in PyG: the yardstick for our network."""

import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs), nn.GELU()
    )


class Transcription(MessagePassing):
    def __init__(self, node_size: int = 515, edge_size: int = 4, steps: int = 6) -> None:
        super().__init__(aggr="sum")
        self.steps = steps
        self.node_encoder, self.edge_encoder = mlp(node_size, 128, 32), mlp(edge_size, 8, 6)
        self.edge_mlp, self.node_mlp = mlp(70, 32, 6), mlp(38, 64, 32)
        self.classifier = nn.Sequential(nn.Linear(6, 4), nn.GELU(), nn.Linear(4, 1))

    def forward(self, x, edge_attr, edge_index, every_step: bool = True):
        h, e = self.node_encoder(x), self.edge_encoder(edge_attr)  # (6), (7)
        j, i = edge_index
        logits = []
        for step in range(1, self.steps + 1):
            e = self.edge_mlp(torch.cat([h[i], h[j], e], 1))  # (8)
            h = self.propagate(edge_index, h=h, e=e)  # (9)
            if every_step or step == self.steps:
                logits.append(self.classifier(e).squeeze(1))  # (10), before the sigmoid
        return torch.stack(logits)

    def message(self, h_j, e):
        return self.node_mlp(torch.cat([h_j, e], 1))

    def copy_weights(self, ours: nn.Module) -> "Transcription":
        step = ours.steps[0]
        for part in ("node_encoder", "edge_encoder", "classifier"):
            getattr(self, part).load_state_dict(getattr(ours, part).state_dict())
        layers = (*self.edge_mlp[::2], *self.node_mlp[::2])
        for plain, split in zip(
            layers, (step.edge_in, step.edge_out, step.node_in, step.node_out), strict=True
        ):
            plain.load_state_dict(split.state_dict())
        return self


def as_data(pair: dict) -> Data:
    tensors = {name: torch.from_numpy(array) for name, array in pair.items()}
    return Data(
        tensors["nodes"], tensors["edge_index"], tensors["edges"], tensors["linked"].float()
    )
