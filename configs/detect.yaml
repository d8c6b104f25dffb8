defaults:
  - run
  - pixels
  - _self_

analysis_fps: null  # every frame
least_score: 0.5  # boxes that score less are left out; the trackers gain a little from 0.15
