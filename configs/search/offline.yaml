longest_gap_s: [1.0, 5.0]
report_above: [0.1, 0.9]
filled_above: [0.2, 1.0]
