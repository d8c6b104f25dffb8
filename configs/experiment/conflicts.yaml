# @package _global_
# How many-to-one links are settled: at the paper's threshold, and at one that leaves more of them.
detections: labels
sweep:
  rows:
    Likeliest first: test.tracker.conflicts=greedy
    Optimal: test.tracker.conflicts=optimal
    Drop them all: test.tracker.conflicts=drop
  over: test.tracker.threshold=0.9,0.5
