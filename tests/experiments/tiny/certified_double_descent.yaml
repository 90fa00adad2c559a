n_train: 6
true_dim: 2
max_features: 10
