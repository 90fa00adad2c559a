# @package _global_
_target_: simcap.experiments.DeepDoubleDescent
_description_: Greydanus and Kobak's perceptron on MNIST-1D.
dataset: mnist1d
n_train: 4000
train_sizes: []
widths: [2, 4, 7, 9, 12, 16, 21, 27, 36, 47, 61, 80, 104, 135, 177, 230, 300]
depth: 2
epochs: 500
batch_size: 100
optimizer: sgd
lr: 0.01
label_noise: 0.15
noise_kind: any
replicates: 5
