# @package _global_
# The paper's Table IV, and a row that it lacks: positions without a homography.
detections: labels
sweep:
  rows:
    Appearance: cues=[appearance] model.positions=false
    Appearance and homography: cues=[appearance,rink]
    Appearance and image positions: cues=[appearance]
