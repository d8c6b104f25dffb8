focal_alpha: 0.9  # the weight of true links; false ones get the rest
focal_gamma: 1.0
supervised_steps: all  # equation 13; or last, as in Algorithm 2
pairs_per_epoch: null  # a random sample of this many; null is every pair
