# From the `trackers` package, with its names and defaults. Its frames are thirtieths of a second.
name: botsort
lost_track_buffer: 30
track_activation_threshold: 0.7
minimum_consecutive_frames: 2
minimum_iou_threshold_first_assoc: 0.2
minimum_iou_threshold_second_assoc: 0.5
minimum_iou_threshold_unconfirmed_assoc: 0.3
high_conf_det_threshold: 0.6
