name: deep_eiou
high_score: 0.6  # above this a box is high
low_score: 0.1  # from here to high_score it is low
new_track_score: 0.7
high_expansion: 0.7  # E in the first round with the high boxes
expansion_step: 0.1  # added in each further round
high_rounds: 2
high_cost_limit: 0.8
low_expansion: 0.5
low_cost_limit: 0.5
newborn_expansion: 0.5  # tracks born a frame ago, against the high boxes left
newborn_cost_limit: 0.7
appearance_limit: 0.25  # half the cosine distance counts only up to here,
proximity_limit: 0.5  # and only where 1 - expanded IoU is at most this
feature_memory: 0.9  # the old feature's share in a track's running one
keep_lost_s: 2.0
duplicate_iou: 0.85  # of a lost and a live track that overlap more, the younger ends
