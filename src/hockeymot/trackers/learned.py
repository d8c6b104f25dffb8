"""Running the hypothesis networks that a checkpoint holds."""

from pathlib import Path

from hockeymot import graph
from hockeymot.checkpoints import Checkpoint
from hockeymot.graph.hypotheses import NetworkShape
from hockeymot.io.files import fingerprint
from hockeymot.runtime import Exportable, Network, load_network


def load_hypothesis_network(
    checkpoint: Checkpoint, prefix: str, features: int, shape: NetworkShape
) -> Network:
    """Always on the CPU: one frame's graph is done there before a GPU would have started."""

    def build() -> Exportable:
        from hockeymot.graph.hypothesis_network import HypothesisNetwork

        network = HypothesisNetwork(features, shape)
        checkpoint.load_into(network, prefix)
        return network.exportable()

    source = Path(graph.__file__).with_name("hypothesis_network.py")
    return load_network(
        build, fingerprint(source, f"{features} {shape}", checkpoint.fingerprint(prefix))
    )
