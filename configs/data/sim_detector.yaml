# The simulator, with a fair detector's boxes beside the labelled ones.
defaults:
  - sim
  - _self_

errors: fair
