# @package _global_
# The shipped rink network's first stage, on renders alone. Its card, weights/rink.md, has both.
target: rink
seed: 0

rink_training:
  init: imagenet
  epochs: 16
  learning_rate: 0.003
