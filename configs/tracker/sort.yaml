# From the `trackers` package, with its names and defaults. Its frames are thirtieths of a second.
name: sort
lost_track_buffer: 30
track_activation_threshold: 0.25
minimum_consecutive_frames: 3
minimum_iou_threshold: 0.3
