name: mot
root: null  # holds <split>/<clip>/, or the clips themselves, or is one clip
split: null  # train for train, test for eval; with no such folder, the clips in root
val_split: val  # also found as valid or validation; training goes on without if there is none
held_out: null  # training clips, by name, to use as the test split instead
validate_on: null  # and as the val split
homographies: null  # a folder of <clip>.homography.csv
detections: null  # a folder of <clip>.txt
