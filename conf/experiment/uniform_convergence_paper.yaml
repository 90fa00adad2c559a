# @package _global_
_target_: simcap.experiments.UniformConvergence
train_sizes: [1024, 2048, 4096, 8192]
input_dim: 500
width: 10000
lr: 0.1
max_epochs: 10000
replicates: 1
