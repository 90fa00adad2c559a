n_train: 20
cells: 3
true_dim: 2
