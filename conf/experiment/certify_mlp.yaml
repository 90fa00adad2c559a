# @package _global_
_target_: simcap.experiments.Certify
_description_: A 784-600-600-600-10 MLP on MNIST, under a data-free prior.
dataset: mnist
hidden: [600, 600, 600]
prior_scale: 0.3
variances: per_input
epochs: 12
batch_size: 250
lr: 0.02
passes: 20
