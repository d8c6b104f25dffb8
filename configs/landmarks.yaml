out: null  # a new dated folder under outputs/ if left out
overwrite: false  # replace what a run with other settings left in `out`
frame: 1  # the source frame to click on, from 1; choose one that shows many markings
rink: nhl  # or iihf: whose landmarks and lines the page offers
