# @package _global_
# Algorithm 1 hands a node's learned embedding on to the next pair; Algorithm 2 never trains that.
detections: labels
sweep:
  over: test.tracker.carry_embeddings=false,true
