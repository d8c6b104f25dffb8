name: offline
window_s: 60.0  # answered at a time; each window also looks longest_gap_s beyond both its ends
longest_gap_s: 3.0  # that a link may bridge
report_above: 0.5  # a detection is reported if it is this likely to be a player; 0.25 from pixels
filled_above: 0.45  # and a filled box if it is this likely to be right; 1 for never
refine_boxes: true  # false reports each detection exactly as it came
review_below: 0.8  # links less sure than this go into <name>.review.csv
