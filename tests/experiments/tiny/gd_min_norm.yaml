n_train: 3
n_features: 5
lr_fractions: [0.1, 0.5]
steps: 8
records: 4
