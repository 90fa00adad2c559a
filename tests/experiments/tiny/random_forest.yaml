dataset: digits
n_train: 24
n_test: 24
leaves: [2, 5, 24]
trees: [1, 3]
