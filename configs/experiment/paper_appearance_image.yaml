# @package _global_
# Image positions in place of the homography. These weights are shipped.
cues: [appearance]
