n_train: 4
true_dim: 2
max_features: 9
feature_stride: 3
steps: 8
records: 4
