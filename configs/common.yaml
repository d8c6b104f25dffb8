# What train, eval and track share.
defaults:
  - format: motchallenge
  - appearance: osnet
  - _self_

out: null  # a new dated folder under outputs/ if left out
overwrite: false  # replace what a run with other settings left in `out`
device: auto  # cpu, cuda, or auto: a GPU if there is one
detections: auto  # labels, file, or auto: det/det.txt if it is there; else, but for track, the labels
cues: null  # some of [appearance, camera, rink]; [] is boxes only; null is what the input offers
fps: null  # these two take the place of seqinfo.ini's
image_size: null  # [width, height]
