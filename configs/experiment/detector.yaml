# @package _global_
# The shipped detector: hockeymot train experiment=detector detector_training.stills=DIR
# DIR is what benchmarks/detector_data.py writes.
target: detector
seed: 0

data:
  train_clips: 80
  duration_s: 6
  fps: 0.5

detector_training:
  init: imagenet
  epochs: 26
  steps_per_epoch: 300
  batch_size: 16
  learning_rate: 0.0013
  validate_every: 26  # the last weights are kept: 384 boxes cannot rank the late epochs
  threads: 1
  stills: data/hockey-stills
  stills_share: 0.9
  stills_weights: {BUF: 9, "no": 5, VAN: 1.25}  # few frames show a modern broadcast
