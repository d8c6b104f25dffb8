episodes_per_epoch: 200  # tracked by the network as it stands
passes: 2  # over the examples that they give
mix:
  frames: 240  # in an episode, at most
  fps: [4, 60]  # drawn log-uniformly, up to the clip's own
  exact_share: 0.25 # of episodes, with the labelled boxes in place of a random detector's
  own_detections_share: 0.5  # with the clip's det/det.txt, if it has one
  simulated_share: 0.25  # from the simulator in place of the training clips
  appearance_share: 0.25  # with a simulated encoder's embeddings
  homography_share: 0.6  # of those that have homographies, with camera motion or rink positions
  validation_episodes: 80
