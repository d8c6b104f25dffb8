"""Graphs over detections: their features, the networks that score them, and the losses."""
