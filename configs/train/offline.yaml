defaults:
  - online
  - _self_

epochs: 24
batch_size: 1024
learning_rate: 0.003
validate_every: 8
