defaults:
  - labelled
  - data: sim
  - tracker: paper
  - optional model: ${tracker}
  - optional objective: ${tracker}
  - optional train: ${tracker}
  - encoder_training: default
  - detector_training: default
  - rink_training: default
  - _self_
  - experiment: null

target: tracker  # or encoder, detector or rink, each as its `_training` group says
seed: 0
online_checkpoint: null  # for tracker=offline: the online weights to build on; null is the shipped
