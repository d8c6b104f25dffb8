"""The message-passing network of `online` and `offline`."""

import torch
from torch import Tensor, nn

from hockeymot.graph.hypotheses import MOST_ROWS_A_NODE, OUTPUTS, NetworkShape
from hockeymot.runtime import Exportable


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class HypothesisNetwork(nn.Module):
    """In each round a row hears the strongest of its rivals, at each of its two nodes."""

    def __init__(self, features: int, shape: NetworkShape) -> None:
        super().__init__()
        self.features, self.shape, width = features, shape, shape.width
        self.encoder = _two_layers(features, width, width)
        self.rounds = nn.ModuleList(
            _two_layers(3 * width, width, width) for _ in range(shape.steps)
        )
        self.head = _two_layers(width, width, OUTPUTS)

    def forward(self, features: Tensor, ends: Tensor, members: Tensor) -> Tensor:
        """(rows, OUTPUTS), for the arrays of a `Hypotheses`."""
        rows = self.encoder(features)
        for update in self.rounds:
            nodes = nn.functional.embedding(members, rows).amax(1)
            rivals = nn.functional.embedding(ends, nodes).view(-1, 2 * rows.shape[1])
            rows = rows + update(torch.cat([rows, rivals], 1))
        return self.head(rows)

    def exportable(self) -> Exportable:
        example = {
            "features": torch.zeros(5, self.features),
            "ends": torch.zeros(5, 2, dtype=torch.long),
            "members": torch.zeros(3, MOST_ROWS_A_NODE, dtype=torch.long),
        }
        return Exportable(self, example, dict.fromkeys(example, (0,)))
