name: laps
split: null
val_split: val
skaters: 6
