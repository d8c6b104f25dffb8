# Training the rink network: hockeymot train target=rink rink_training.footage='[game.mp4]'
init: shipped  # or imagenet, or a weight file
# Videos, or patterns such as stills/*.jpg for the stills of one camera. Renders take their crowds
# and players from these, and frames that `init` solves well are trained on as they are.
footage: []
rink: nhl  # or iihf: the footage's. Renders show both
real_share: 0.35  # of the pictures trained on; none with init=imagenet
step_s: 0.1  # between the frames taken from a video
max_pictures: 500  # from each entry of `footage`, held in memory

epochs: 4
steps_per_epoch: 250
batch_size: 8
learning_rate: 0.001  # Adam's peak, between a short warm-up and a cosine decay
threads: 1
