"""The causal graph tracker: remembered tracks against the detections of each new frame."""
