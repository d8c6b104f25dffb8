# What track and register share.
rink: nhl  # or iihf
rink_weights: null  # from `hockeymot train target=rink`; null is the shipped ones
landmarks: null  # a file from the page that `hockeymot landmarks` writes
