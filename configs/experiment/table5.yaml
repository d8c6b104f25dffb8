# @package _global_
# The paper's Table V and Figure 3: the number of message-passing steps, against its L = 6.
detections: labels
sweep:
  over: model.steps=2,4,6,8,10,12,14
  table: baseline=model.steps=6
