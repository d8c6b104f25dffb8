defaults:
  - run
  - pixels
  - registration
  - _self_

render: false  # write a video with the rink's lines drawn back onto it
