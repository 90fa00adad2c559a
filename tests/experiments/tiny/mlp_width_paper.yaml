dataset: digits
n_train: 30
n_test: 20
widths: [2, 3]
epochs: 3
batch_size: 16
