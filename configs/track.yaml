defaults:
  - common
  - tracker: offline
  - _self_

checkpoint: null  # null is the shipped weights
render: null  # true, false, or null: write the annotated video of each input that has frames
data:
  homographies: null  # a folder of <name>.homography.csv
  detections: null  # a folder of <name>.txt
