# What train, eval and tune share.
defaults:
  - common
  - _self_

ids: stay  # one id for each stay in view, or person
homography_error_m: 0  # simulated: the players' median error on the rink
homography_error_memory_s: 0  # how long that error lasts; 0 draws it anew for every frame
homography_gap_s: 0  # a frame without a homography borrows the nearest one within this time
