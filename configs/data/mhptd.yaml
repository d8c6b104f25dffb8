name: mhptd
root: data/mhptd  # where `hockeymot download` puts it
split: null  # train, val or test; train for train, test for eval
val_split: val
homographies: null  # a folder of <clip>.homography.csv
detections: null  # a folder of <clip>.txt
