# @package _global_
defaults:
  - override /data: laps

sweep:
  rows:
    Nearest box: tracker=nearest
    Edges alone: model=edges_alone
    Edges alone, with area: model=edges_alone model.edge_features=[area_ratio]
