n_features: 4
train_sizes: [2, 4, 8]
ridges: [0.1, 1]
