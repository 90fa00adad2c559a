# @package _global_
_target_: simcap.experiments.CompressionBound
_description_: LeNet-5 on MNIST, pruned and quantised for the lowest bound.
dataset: mnist
layer_sizes: [20, 50, 500]
density: 0.002
levels: 4
noise_percents: [0, 2]
lr: 0.006
passes: 1
replicates: 1
