out: null  # a new dated folder under outputs/ if left out
overwrite: false  # replace a table of other runs in `out`
baseline: null  # the row that the others are set against: its label, or COLUMN=VALUE
per_clip: false  # add a row for each clip
