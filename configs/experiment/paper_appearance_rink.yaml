# @package _global_
# The paper's full model, on the simulator. These weights are shipped.
cues: [appearance, rink]
