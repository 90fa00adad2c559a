n_train: 6
record_every: 3
max_features: 4
halvings: 1
samples: 4
n_test: 5
