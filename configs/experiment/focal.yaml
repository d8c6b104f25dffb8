# @package _global_
# The focal loss's parameters, which the paper does not give, each at two thresholds.
detections: labels
sweep:
  rows:
    alpha 0.9, gamma 1: objective.focal_alpha=0.9 objective.focal_gamma=1
    alpha 0.9, gamma 2: objective.focal_alpha=0.9 objective.focal_gamma=2
    alpha 0.5, gamma 0: objective.focal_alpha=0.5 objective.focal_gamma=0
    alpha 0.25, gamma 2: objective.focal_alpha=0.25 objective.focal_gamma=2
  over: test.tracker.threshold=0.9,0.5
