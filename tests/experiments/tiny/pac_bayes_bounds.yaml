train_sizes: [10, 20]
kl_per_point: [0.01, 0.1]
cells: 2
