# @package _global_
_target_: simcap.experiments.DoubleDescent
_description_: Weak features without signal act as a ridge, and beat the first descent.
covariance: spiked
spikes: 15
n_train: 24
true_dim: 15
max_features: 240
noise_var: 150
