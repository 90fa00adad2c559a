# @package _global_
_target_: simcap.experiments.DoubleDescent
_description_: With many weak features, the second descent ends below the first.
covariance: power_law
n_train: 40
true_dim: 200
max_features: 200
noise_var: 0.01
