# @package _global_
_target_: simcap.experiments.CompressionBound
_description_: A small LeNet on MNIST, trained and quantised in a random subspace.
dataset: mnist
layer_sizes: [8, 16, 32]
subspace_dim: 1024
density: 1
levels: 7
noise_percents: [0]
steps: 5120
lr: 0.1
weight_decay: 0
replicates: 1
