# @package _global_
# The shipped encoder, tuned for poor broadcasts; docs/appearance.md compares it.
target: encoder
seed: 1

data:
  train_clips: 220
  val_clips: 0  # sharp simulated clips would pick the initial weights
  duration_s: 2.5
  fps: 4

encoder_training:
  init: shipped
  architecture: osnet_x0_25
  crop_size: [64, 32]
  epochs: 3
  steps_per_epoch: 600
  people_per_batch: 48
  learning_rate: 0.002
  warmup_share: 0.05
  weight_decay: 0.05
  temperature: 0.1
  threads: 1
  frames_per_s: 4
  max_crops: 40000
  max_gap_s: 1.5
  val_gap_s: 1
  recolour_share: 0.3
  degrade_share: 0.4
  stills: data/player-boxes
  stills_share: 0.3
  stills_classes: [player, Players, human, goalie, referee]
  stills_held_out: [4-out, IMG_1862, 19-03-2023]  # three whole videos
