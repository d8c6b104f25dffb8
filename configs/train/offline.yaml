defaults:
  - online
  - _self_

epochs: 36
batch_size: 1024
learning_rate: 0.003
