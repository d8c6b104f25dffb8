# @package _global_
# The shipped online weights.
defaults:
  - override /data: mhptd
  - override /tracker: online
