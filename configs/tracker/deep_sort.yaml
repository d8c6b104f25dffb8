name: deep_sort
min_score: 0.3  # weaker detections are left out
appearance_limit: 0.2  # on the cosine distance to the nearest look in a track's gallery
least_iou: 0.3  # for what appearance leaves unmatched
hits_to_confirm: 3  # detections in a row before a track is reported
gallery_size: 100
keep_lost_s: 1.0
