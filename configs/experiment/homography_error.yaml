# @package _global_
# How much simulated error in the test clips' homographies the gain survives.
detections: labels
sweep:
  rows:
    Image positions: cues=[appearance]
    Homography that jitters: cues=[appearance,rink]
    Homography that drifts: cues=[appearance,rink] test.homography_error_memory_s=2
  over: test.homography_error_m=0,0.1,0.25,0.5,1,2,4
