# After Vats et al.'s "Hockey MOT": box geometry on the edges, and no footpoints.
defaults:
  - paper
  - _self_

positions: false
edge_features: [box_geometry]
