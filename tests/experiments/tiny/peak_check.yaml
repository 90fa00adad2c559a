n_train: 2
n_test: 20
max_features: 3
