# @package _global_
# The shipped boxes-only weights: the paper's recipe on real NHL tracks.
defaults:
  - override /data: mhptd
  - override /tracker: paper

cues: []
