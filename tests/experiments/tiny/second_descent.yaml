n_train: 6
n_test: 40
true_dim: 3
max_features: null
covariance: isotropic
