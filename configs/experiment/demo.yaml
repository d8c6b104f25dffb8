# @package _global_
# `make demo`: the paper's tracker with every cue, on little data and a short schedule.
data:
  train_clips: 8
  val_clips: 1
  test_clips: 1
  duration_s: 8
  fps: 20
train:
  epochs: 12
  warmup_epochs: 4
