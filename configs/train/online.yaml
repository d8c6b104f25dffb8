epochs: 48
batch_size: 2048  # hypotheses
learning_rate: 0.004
warmup_epochs: 1
warmup_start_rate: 0.0
final_rate: 0.00003
weight_decay: 0.0
gradient_limit: 1.0
validate_every: 12
threads: 1
compile: false
