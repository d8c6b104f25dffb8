defaults:
  - data: sim
  - _self_

out: null
overwrite: false
ids: stay
render: true  # write the frames too
video: false  # and each clip as <name>.mp4
