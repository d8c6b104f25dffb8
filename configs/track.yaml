defaults:
  - common
  - pixels
  - registration
  - tracker: offline
  - _self_

checkpoint: null  # null is the shipped weights
corrections: null  # a file that joins, splits, drops and names tracks
render: null  # true, false, or null: write the annotated video of each input that has frames
lines: false  # draw the rink's lines back onto that video
cvat: false  # also write <name>.cvat.zip, which CVAT imports as "MOT 1.1"
data:
  homographies: null  # a folder of <name>.homography.csv
  detections: null  # a folder of <name>.txt
