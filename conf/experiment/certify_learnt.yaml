# @package _global_
_target_: simcap.experiments.Certify
_description_: A linear model on fixed scattering features of MNIST, with a prior learnt on half.
dataset: mnist
model: linear
feature_map: scattering
init_gain: 0
prior_scale: 1
prior_share: 0.5
prior_epochs: 10
prior_lr: 1
epochs: 3
batch_size: 1000
lr: 0.003
passes: 1000
