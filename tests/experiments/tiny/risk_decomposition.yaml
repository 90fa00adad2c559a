n_train: 6
input_dim: 4
repeats: 2
feature_draw: leading
