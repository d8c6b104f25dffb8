defaults:
  - labelled
  - data: sim
  - tracker: paper
  - model: null  # these three only so that an experiment may choose them
  - objective: null
  - train: null
  - _self_
  - experiment: null

checkpoint: null  # null is the shipped weights
results: null  # a folder of <sequence>.txt to score instead of running a tracker
scorer: motmetrics  # or trackeval; HOTA is always TrackEval's
render: false  # write each clip's annotated video
compare: null  # another run's folder of <sequence>.txt, shown beside this one in report.html
crops: null  # how many switches get pictures in report.html; null is as many as are quick to read
