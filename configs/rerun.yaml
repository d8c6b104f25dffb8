out: null  # a new dated folder under outputs/ if left out
overwrite: false  # replace what a run with other settings left in `out`
