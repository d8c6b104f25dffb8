"""Footage as it comes: its frames, its shots, and how the camera moves."""
