# What train, eval and track share.
defaults:
  - run
  - appearance: osnet
  - _self_

# labels, file, detector, or auto: det/det.txt if it is there; else the detector in track, and the
# labels in train and eval
detections: auto
cues: null  # some of [appearance, camera, rink]; [] is boxes only; null is what the input offers
