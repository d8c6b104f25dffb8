defaults:
  - labelled
  - data: sim
  - tracker: online
  - optional search: ${tracker}
  - _self_

checkpoint: null  # null is the shipped weights
search: {}  # search.NAME=[lowest,highest] or the choices, for any tracker.NAME; null leaves one out
trials: 40  # the same command with more goes on
metric: IDF1  # or IDsw, HOTA or MOTA
scorer: trackeval  # or motmetrics, which is slower
seed: 0
