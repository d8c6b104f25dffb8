# Table I. The inputs are 515 a node and 4 an edge; without appearance, 3 and 2.
steps: 6  # L
shared_steps: true  # one set of weights for every step
node_encoder: [128, 32]
edge_encoder: [8, 6]
edge_update_hidden: 32  # 70 -> 32 -> 6
node_update_hidden: 64  # 38 -> 64 -> 32
classifier_hidden: 4  # 6 -> 4 -> 1
appearance_distance: l2  # equation 3 writes l1, and its text says Euclidean
positions: true  # false leaves appearance alone
picture_height_m: 20  # without a homography, the picture's height stands for this many metres
position_unit_m: 30  # a node's position is given in this unit,
distance_unit_m: 1  # and an edge's distances in this
edge_features: []  # more inputs for each edge: box_geometry, or those that a package adds
network: paper  # or one that a package adds,
options: {}  # and its own settings
