dataset: digits
n_train: 40
n_test: 10
layer_sizes: [2, 3]
subspace_dim: 0
density: 0.3
levels: 2
noise_percents: [0, 5]
steps: 1
batch_size: 8
lr: 0.02
weight_decay: 0.05
passes: 1
