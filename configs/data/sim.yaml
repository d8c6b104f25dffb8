name: sim
split: null  # train for train, test for eval and simulate
val_split: val
train_clips: 24
val_clips: 4
test_clips: 8
duration_s: 15
fps: 10
image_size: [1280, 720]
errors: none  # the simulated detector: none, fair, or random (another for each clip)
