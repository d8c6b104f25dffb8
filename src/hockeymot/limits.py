"""Sizes past which input is refused. Each is well above what real games bring."""

MOST_BOXES_A_FRAME = 500
LAST_FRAME = 5_000_000  # 23 hours at 60 frames a second
LARGEST_SIDE_PX = 16_384
HIGHEST_FPS = 1000
FARTHEST_COORDINATE_PX = 1e6
