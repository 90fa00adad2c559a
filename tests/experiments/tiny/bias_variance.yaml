n_train: 12
n_test: 20
max_degree: 3
