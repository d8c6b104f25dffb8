# Fine-tuning the detector: hockeymot train target=detector
init: hockey  # the shipped weights; or a weight file; or imagenet, which downloads the backbone's

epochs: 10
steps_per_epoch: 100
batch_size: 16  # views of 224x224 pixels
learning_rate: 0.0004  # Adam's peak, between a short warm-up and a cosine decay
validate_every: 2  # epochs
threads: 2

frames_per_s: 2  # frames taken from each clip of `data`
max_pictures: 1500  # frames, and as many stills, held in memory at up to 2 MB each

stills: null  # a YOLO dataset; its val or valid folder validates, and its test folder is left out
stills_share: 0.9  # of the views, if there are stills; the rest come from the clips of `data`
stills_weights: {}  # how often the stills whose file names start so are drawn; others have 1
classes:  # the stills' class names; any other is background
  skater: [skater, player, players]
  goalie: [goalie, goalkeeper, goaltender]
  official: [official, referee, linesman]
  any_role: [person, human]
  ignored: [ignored]  # regions that count neither as people nor as background
