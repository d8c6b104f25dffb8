defaults:
  - online
  - _self_

episodes_per_epoch: 300
passes: 2
episode_pool: 1800  # distinct episodes, whose passes are kept in memory
