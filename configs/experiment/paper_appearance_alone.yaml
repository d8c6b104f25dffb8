# @package _global_
# No positions at all.
cues: [appearance]
model:
  positions: false
