epochs: 30
batch_size: 16  # frame pairs
learning_rate: 0.01  # Adam's, at the end of the warm-up
warmup_epochs: 10
warmup_start_rate: 0.0
final_rate: 0.001  # where the cosine ends
weight_decay: 0.0
gradient_limit: 100  # on the norm. Not in the paper; with null the network often dies at this rate
validate_every: 2  # epochs
threads: 1  # these graphs are too small to gain from more
compile: false  # torch.compile: faster steps after a minute's wait; on the CPU it needs a C++ compiler
