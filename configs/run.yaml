# What every command that reads clips shares.
defaults:
  - format: motchallenge
  - _self_

out: null  # a new dated folder under outputs/ if left out
overwrite: false  # replace what a run with other settings left in `out`
device: auto  # cpu, cuda, or auto: a GPU if there is one
fps: null  # these two take the place of seqinfo.ini's
image_size: null  # [width, height]
# hockey (shipped), a fine-tuned .safetensors, fasterrcnn, a Hugging Face model, or a file of boxes
detector: hockey
