defaults:
  - labelled
  - data: sim
  - tracker: paper
  - _self_
  - experiment: null

checkpoint: null  # null is the shipped weights
results: null  # a folder of <sequence>.txt to score instead of running a tracker
scorer: motmetrics  # or trackeval; HOTA is always TrackEval's
render: false  # write each clip's annotated video
