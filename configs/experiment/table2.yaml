# @package _global_
# The paper's Table II: trackers on the labelled boxes and on a detector's.
defaults:
  - override /data: sim_detector

detections: labels  # what the networks train on
sweep:
  rows:
    Paper: tracker=paper
    Hockey MOT: tracker=paper model=hockey_mot
    SORT: tracker=sort
    ByteTrack: tracker=bytetrack
    BoT-SORT: tracker=botsort
    DeepSORT-style: tracker=deep_sort
    Deep-EIoU: tracker=deep_eiou
    Paper (shipped): tracker=paper checkpoint=null
    online (shipped): tracker=online checkpoint=null
    offline (shipped): tracker=offline checkpoint=null
  over: test.detections=labels,file
