# @package _global_
# The shipped appearance encoder: hockeymot train experiment=osnet encoder_training.stills=DIR
# DIR is the YOLO export of universe.roboflow.com/sportcontract/hockey-fwm0b/dataset/1
target: encoder
seed: 0

data:
  train_clips: 150
  val_clips: 10
  duration_s: 5
  fps: 4

encoder_training:
  init: scratch
  architecture: osnet_x0_25
  crop_size: [64, 32]
  epochs: 13
  steps_per_epoch: 420
  people_per_batch: 48
  learning_rate: 0.008
  warmup_share: 0.03
  weight_decay: 0.05
  temperature: 0.1
  threads: 1
  frames_per_s: 4
  max_crops: 40000
  max_gap_s: 1.5
  val_gap_s: 1
  recolour_share: 0.3
  degrade_share: 0
  stills: data/player-boxes
  stills_share: 0.45
  stills_classes: [player, Players, human, goalie, referee]
  stills_held_out: [4-out, IMG_1862, 19-03-2023]  # three whole videos
