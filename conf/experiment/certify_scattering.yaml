# @package _global_
_target_: simcap.experiments.Certify
_description_: A linear model on fixed scattering features of MNIST, under a data-free prior.
dataset: mnist
model: linear
feature_map: scattering
init_gain: 0
prior_scale: 1
epochs: 10
batch_size: 250
lr: 0.1
passes: 200
