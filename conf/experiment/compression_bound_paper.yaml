# @package _global_
_target_: simcap.experiments.CompressionBound
_description_: LeNet-5 on MNIST at Zhou et al.'s density, codebook size and noise, on a short schedule.
dataset: mnist
layer_sizes: [20, 50, 500]
density: 0.015
levels: 16
noise_percents: [0, 5]
lr: 0.003
passes: 1
replicates: 1
