name: online
keep_lost_s: 2.0  # how long a track outlives its last detection
report_above: 0.5  # a detection is reported if it is this likely to be a player
hidden_above: 0.55  # and a track without one if its box is this likely to be right; 1 for never
refine_boxes: true  # false reports each detection exactly as it came
