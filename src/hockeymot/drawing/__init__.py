"""Pictures for people to look at: the tracking overlay and the rink map."""
