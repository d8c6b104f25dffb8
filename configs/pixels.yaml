# What track, detect and register share.
start: null  # seconds, or a time such as 12:30
end: null
analysis_fps: 10  # frames a second that the networks see; null for all. The others are filled in
jobs: null  # inputs at a time, each in a process of its own; null is 1, or a cluster's every core
cluster: null  # HOST:PORT of a running Ray cluster, or auto for the one that this machine is in
