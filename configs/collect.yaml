out: null  # a new dated folder under outputs/ if left out
overwrite: false  # replace a table of other runs in `out`
baseline: null  # the row, from 1, that the others are set against; null is the first like each
per_clip: false  # add a row for each clip
