# @package _global_
_target_: simcap.experiments.Certify
_description_: An MLP on fixed scattering features of MNIST, with a prior learnt on half the data.
dataset: mnist
feature_map: scattering
hidden: [300]
prior_scale: 0.1
prior_share: 0.5
prior_epochs: 10
prior_lr: 0.1
prior_noise: 10
variances: per_input
epochs: 1
batch_size: 1000
lr: 0.0001
passes: 100
