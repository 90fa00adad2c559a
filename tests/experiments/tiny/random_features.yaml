dataset: digits
n_train: 24
n_test: 24
features: [5, 23, 24, 25, 60]
