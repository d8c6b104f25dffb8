width: 48
steps: 2  # rounds of message passing
