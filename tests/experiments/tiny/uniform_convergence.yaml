train_sizes: [8]
n_test: 10
input_dim: 3
width: 4
batch_size: 4
max_epochs: 10
