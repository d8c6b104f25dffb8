keep_lost_s: [0.5, 4.0]
report_above: [0.1, 0.9]
hidden_above: [0.3, 1.0]
