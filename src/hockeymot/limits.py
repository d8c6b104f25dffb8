"""Sizes past which input is refused. Each is well above what real games bring."""

MOST_BOXES_A_FRAME = 500
LAST_FRAME = 5_000_000  # 23 hours at 60 frames a second
LONGEST_GAP_FRAMES = 200_000  # without any box or picture; an intermission is a third of this
MOST_FRAMES_FOR_ONE_USED = 1000  # in a clip that is longer than the longest gap
LARGEST_SIDE_PX = 16_384
LARGEST_PICTURE_PX = 80_000_000  # 8K is 33 million
LARGEST_PICTURE_BYTES = 500_000_000
HIGHEST_FPS = 1000
FARTHEST_COORDINATE_PX = 1e6
LONGEST_ROW_CHARACTERS = 100_000  # a box with a 2048-number embedding is half of this
LARGEST_TABLE_BYTES = 2_000_000_000  # about 40 million boxes
LARGEST_TEXT_BYTES = 1_000_000  # of corrections, data.yaml or one picture's labels
LARGEST_FRACTION = 2  # boxes may stick out of the picture, but pixel counts are far beyond this
