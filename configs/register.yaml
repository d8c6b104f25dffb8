defaults:
  - run
  - pixels
  - _self_

rink: nhl  # or iihf
landmarks: null  # a file from the page that `hockeymot landmarks` writes
render: false  # write a video with the rink's lines drawn back onto it
