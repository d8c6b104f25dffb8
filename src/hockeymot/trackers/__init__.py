"""Trackers: each turns a stream of detections into a stream of tracked boxes."""
