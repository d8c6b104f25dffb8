# What a text file cannot tell about itself.
boxes: xywh  # top-left corner and size; xyxy, two corners; or cxcywh, centre and size
units: pixels  # or fractions of the picture
first_frame: null  # 0 or 1; null: 0 for a file that has a frame 0
full_score: 1.0  # 100 for scores in percent; null to ignore the detections' scores
zero_flag: auto  # labels with 0 in column 7: ignore, keep, or auto: ignore them if it is a flag
classes: auto  # column 8 of the labels: all count; mot17 or mot20; or those that count, as [1,2]

# For one kind of file, in place of the above.
detections: {boxes: null, units: null, first_frame: null}
labels: {boxes: null, units: null, first_frame: null}
results: {boxes: null, units: null, first_frame: null}
