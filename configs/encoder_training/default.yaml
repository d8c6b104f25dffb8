# Fine-tuning the appearance encoder: hockeymot train target=encoder
init: shipped  # or paper, hub:FILE, a weight file, or scratch
architecture: osnet_x0_25  # for init=scratch; also osnet_x0_5, osnet_x0_75 and osnet_x1_0
crop_size: null  # [height, width] in pixels; null keeps that of init (256x128 from scratch)

epochs: 10
steps_per_epoch: 200
people_per_batch: 32  # each is seen twice
learning_rate: 0.001  # AdamW's peak, between a linear warm-up and a cosine decay to 0
warmup_share: 0.05  # of all steps
weight_decay: 0.05
temperature: 0.1  # of the contrastive loss
threads: 2

frames_per_s: 4  # frames taken from each clip
max_crops: 40000  # held in memory; above this, fewer frames are taken
max_gap_s: 2  # the two views of a person are at most this far apart
val_gap_s: 1  # validation looks for each person this much later
recolour_share: 0.2  # scenes whose colour channels are swapped, to give new kits
degrade_share: 0.3  # scenes that get a poor broadcast's resolution, compression and motion blur

stills: null  # a YOLO dataset of people without ids, to mix in
stills_share: 0.4  # of the scenes in a batch
stills_classes: [player, Players, human, goalie, referee]  # the class names that are people
stills_held_out: []  # stills whose file names start so are validated on, not trained on
