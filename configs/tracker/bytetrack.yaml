# From the `trackers` package, with its names and defaults. Its frames are thirtieths of a second.
name: bytetrack
lost_track_buffer: 30
track_activation_threshold: 0.7
minimum_consecutive_frames: 2
minimum_iou_threshold: 0.1
high_conf_det_threshold: 0.6
