lost_track_buffer: [5, 90]
track_activation_threshold: [0.2, 0.9]
minimum_consecutive_frames: [1, 4]
minimum_iou_threshold: [0.01, 0.5]
