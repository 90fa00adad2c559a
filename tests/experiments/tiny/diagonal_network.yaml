n_train: 3
n_features: 6
true_dim: 1
init_scales: [0.1, 1.0]
steps: 8
records: 4
