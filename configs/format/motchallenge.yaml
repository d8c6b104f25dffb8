# What a text file cannot tell about itself.
boxes: xywh  # top-left corner and size; or xyxy, two corners
units: pixels  # or fractions of the picture
full_score: 1.0  # 100 for scores in percent
zero_flag: auto  # labels with 0 in column 7: ignore, keep, or auto: ignore whole flagged tracks
