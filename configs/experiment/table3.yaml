# @package _global_
# The paper's Table III: trained on `data`, and scored clip by clip on `test.data`.
detections: labels
sweep:
  rows:
    Paper: tracker=paper
    Hockey MOT: model=hockey_mot
  over: test.data=mhptd
  table: per_clip=true
