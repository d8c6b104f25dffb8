# What track, detect and register share.
start: null  # seconds, or a time such as 12:30
end: null
analysis_fps: 10  # frames a second that the networks see; null for all. The others are filled in
