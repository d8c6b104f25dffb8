# @package _global_
# The paper's xi, against its 0.9. One training run serves every value.
detections: labels
sweep:
  over: test.tracker.threshold=0.9,0.1,0.3,0.5,0.7,0.97,0.99
