n_train: 4
resolution: 4
true_dim: 2
steps: 100
