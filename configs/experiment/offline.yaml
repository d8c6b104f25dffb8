# @package _global_
# The shipped offline weights, built on the shipped online ones.
defaults:
  - override /data: mhptd
  - override /tracker: offline
